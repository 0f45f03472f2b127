#include "device/verbs/ud_queue_pair.h"

#include <numeric>

#include "base/error.h"
#include "device/verbs/device.h"
#include "device/verbs/fork.h"
#include "device/verbs/source_number.h"
#include "wire/packet.h"

namespace roceway::verbs {
namespace {

constexpr std::uint64_t kReceiveTag = 3;  // The low bits of an ID. A send has 1.

// An IPv4 header lies in the last 20 bytes, behind bytes of no meaning. Where those look like IPv6,
// its checksum decides. The checksum cannot always decide: Soft-RoCE leaves it out of a packet to
// its own host.
device::Path path_from(Bytes header) noexcept {
  const Bytes v4 = header.last(20);
  std::uint32_t sum = 0;
  for (Reader in{v4}; !in.rest().empty();) sum += in.big_endian<2>();
  const bool maybe_v6 = header[0] >> 4 == std::byte{6};
  if (!maybe_v6 || (v4[0] == std::byte{0x45} && sum % 0xffff == 0)) {
    return {IpAddress{v4.subspan(16, 4)}, {IpAddress{v4.subspan(12, 4)}, wire::kRocePort}};
  }
  return {IpAddress{header.subspan(24, 16)}, {IpAddress{header.subspan(8, 16)}, wire::kRocePort}};
}

}  // namespace

UdQueuePair::UdQueuePair(Device& on, Qkey qkey)
    : QueuePair{on, IBV_QPT_UD, kSendDepth,
                static_cast<std::uint32_t>(on.capabilities().datagram_receives)},
      contexts_(on.capabilities().datagram_receives),
      free_(contexts_.size()) {
  std::iota(free_.begin(), free_.end(), 0);
  try {
    if (handle() != nullptr) start(qkey);
  } catch (const Error&) {
    destroy();
    throw;
  }
}

void UdQueuePair::start(Qkey qkey) {
  const Nic& nic = owner().nic();
  if (!header_pages_) throw Error{"there is no memory for a queue pair"};
  headers_region_.reset(
      register_region(nic.protection(), std::as_writable_bytes(headers_), IBV_ACCESS_LOCAL_WRITE));
  if (!headers_region_) nic.refuse("register memory", errno);
  ibv_qp_attr attributes{};
  attributes.qp_state = IBV_QPS_INIT;
  attributes.port_num = nic.port();
  attributes.qkey = static_cast<std::uint32_t>(qkey);
  modify(attributes, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, "start a queue pair");
  attributes.qp_state = IBV_QPS_RTR;
  modify(attributes, 0, "make a queue pair ready to receive");
  attributes.qp_state = IBV_QPS_RTS;
  modify(attributes, IBV_QP_SQ_PSN, "make a queue pair ready to send");
}

bool UdQueuePair::post_receive(const device::ReceiveRequest& request) noexcept {
  if (handle() == nullptr) return true;  // Nothing will ever come.
  if (free_.empty()) return false;
  const std::uint32_t slot = free_.back();
  std::array<ibv_sge, 2> pieces{
      {{address_of(&headers_[slot]), sizeof(RouteHeader), headers_region_->lkey},
       piece_of(request.buffer, request.lkey)}};
  ibv_recv_wr work{std::uint64_t{slot} << 2 | kReceiveTag, nullptr, pieces.data(),
                   request.buffer.empty() ? 1 : 2};
  if (ibv_recv_wr* refused = nullptr; ibv_post_recv(handle(), &work, &refused) != 0) return false;
  contexts_[slot] = request.context;
  free_.pop_back();
  return true;
}

ibv_ah* UdQueuePair::address_handle(const device::DatagramTarget& target) noexcept {
  return owner().nic().is_dead() ? nullptr
                                 : addresses_.find(target, oldest_request(), next_request());
}

std::size_t UdQueuePair::post_send(const device::DatagramTarget& target,
                                   std::span<const device::SendRequest> requests) noexcept {
  const decltype(ibv_send_wr::wr.ud) datagram{address_handle(target),
                                              static_cast<std::uint32_t>(target.qpn),
                                              static_cast<std::uint32_t>(target.qkey)};
  if (datagram.ah != nullptr) return post(requests, &datagram);
  for (const device::SendRequest& request : requests) {
    owner().report(
        {request.context, request.kind, device::CompletionStatus::kRetryExceeded, qpn()});
  }
  return requests.size();
}

void UdQueuePair::on_completion(const ibv_wc& work) noexcept {
  if ((work.wr_id & kReceiveTag) != kReceiveTag) {
    QueuePair::on_completion(work);
    return;
  }
  const auto slot = static_cast<std::uint32_t>(work.wr_id >> 2);
  device::Completion completion = received(work, contexts_[slot]);
  if (completion.status == device::CompletionStatus::kOk) {
    completion.length -= sizeof(RouteHeader);
    owner().nic().options().counters.nic_bytes_received += completion.length;
    read_source(completion, work.src_qp);
    completion.path = path_from(headers_[slot]);
  }
  free_.push_back(slot);
  owner().report(completion);
}

}  // namespace roceway::verbs
