#include "device/engine/rc/requester/read_window.h"

#include "device/engine/udp/socket.h"

namespace roceway::engine {
namespace {

// What a read response has beside its payload: the BTH, an AETH and the ICRC.
constexpr std::size_t kResponseOverhead =
    wire::traits(wire::Opcode::kReadResponseOnly).header_size + wire::kIcrcSize;

}  // namespace

ReadWindow::ReadWindow(const QueuePairAttributes& attributes, std::uint8_t max_reads) noexcept
    : mtu_{attributes.mtu},
      window_{attributes.window},
      max_reads_{std::clamp<std::uint8_t>(max_reads, 1, kMaxReads)},
      extended_{attributes.extended} {}

PacketNumber ReadWindow::largest_request(const congestion::Flow& inbound,
                                         std::uint32_t packets_allowed) const noexcept {
  const std::size_t most = std::max(1U, packets_allowed / 2);
  // Each request may have to wake a keeper at either end, and two in flight keep the link busy.
  // But such bursts would lose more than their share in a queue that another flow keeps full.
  const std::size_t bytes =
      inbound.is_paced() || inbound.competes() ? inbound.step() : inbound.window() / 2;
  return std::clamp<std::size_t>(bytes / (mtu_ + kPacketOverhead), 1, most);
}

PacketNumber ReadWindow::next_count(const SendQueue& queue, PacketNumber largest,
                                    std::uint32_t in_transit) const noexcept {
  if (ends_.size() >= max_reads_) return 0;
  // A request takes a third of the window, so that one is answered while the next is on its way. It
  // asks for whole batches, as a short batch costs a system call too.
  const PacketNumber batch =
      std::min(Socket::kMaxSegments, Socket::kMaxSendSize / (mtu_ + kResponseOverhead));
  const std::uint32_t window = std::max(window_, in_transit);
  PacketNumber most = std::max(1U, window / 3 / charge(mtu_));
  if (extended_) most = std::min(most, largest);
  if (most > batch) most -= most % batch;
  const SendQueue::Work& work = queue.current();
  // A verbs peer takes a repeated read only if it ends where it ended the first time.
  if (!extended_) most -= (queue.next() - work.first) % most;
  const PacketNumber count = std::min(work.end - queue.next(), most);
  const std::uint32_t needed = charge_of(queue.part(work, queue.next(), count).size());
  return reserved_ != 0 && reserved_ + needed > window ? 0 : count;
}

}  // namespace roceway::engine
