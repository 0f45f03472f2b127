// A device as a test uses it, whatever its provider: memory, connections and what has completed.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <vector>

#include "base/random.h"
#include "device/device.h"

namespace roceway::test {

using Data = std::vector<std::byte>;

// Bytes that differ with `seed` and do not repeat from packet to packet.
inline Data pattern(std::size_t size, std::uint64_t seed = 1) {
  Data data((size + 7) / 8 * 8);
  Writer out{data.data()};
  for (std::uint64_t i = 0; i < size; i += 8) out.raw(mix((seed << 32) + i + 1));
  data.resize(size);
  return data;
}

// Registered memory.
struct Buffer {
  Data data;
  std::optional<device::Region> region;  // An empty buffer has none.
  device::Lkey lkey{};
  Rkey rkey{};

  // A request whose context is this buffer.
  device::SendRequest request(device::WorkKind kind) {
    return {.context = this, .kind = kind, .buffer = data, .lkey = lkey};
  }
  device::SendRequest request(device::WorkKind kind, const Buffer& remote, std::size_t offset = 0) {
    device::SendRequest result = request(kind);
    result.rkey = remote.rkey;
    result.remote_address = address_of(remote.data.data()) + offset;
    return result;
  }
  device::ReceiveRequest receive() { return {this, data, lkey}; }
  [[nodiscard]] std::uint64_t word() const { return Reader{data}.raw<std::uint64_t>(); }
};

inline Buffer& buffer_of(const device::Completion& completion) {
  return *static_cast<Buffer*>(completion.context);
}

class Station {
 public:
  Station(device::Device& its_device, const IpAddress& its_ip, std::uint32_t its_mtu)
      : device{its_device}, ip{its_ip}, mtu{its_mtu} {}
  Station(const Station&) = delete;
  Station& operator=(const Station&) = delete;
  ~Station() {
    queue_pairs_.clear();
    for (Buffer& buffer : buffers_) deregister(buffer);
  }

  // The buffer lives as long as the station.
  Buffer& add(Data data, device::Access access = device::Access::kAll) {
    Buffer& buffer = buffers_.emplace_back();
    buffer.data = std::move(data);
    if (!buffer.data.empty()) buffer.region = device.domain().register_memory(buffer.data, access);
    if (buffer.region) {
      buffer.lkey = buffer.region->lkey;
      buffer.rkey = buffer.region->rkey;
    }
    return buffer;
  }
  // The region's keys stay in the buffer, stale.
  void deregister(Buffer& buffer) {
    if (buffer.region) device.domain().deregister(*buffer.region);
    buffer.region.reset();
  }
  device::RcQueuePair& create_rc(std::size_t depth) {
    return *queue_pairs_.emplace_back(device.create_rc(depth));
  }
  void destroy(device::RcQueuePair& queue_pair) {
    std::erase_if(queue_pairs_, [&](const auto& owner) { return owner.get() == &queue_pair; });
  }
  [[nodiscard]] device::Path path_to(const Station& peer) const {
    return {ip, {peer.ip, peer.device.port()}};
  }

  // Returns whether anything completed.
  bool poll(Instant now) {
    const std::size_t count = device.poll(now, batch_);
    for (const device::Completion& completion : std::span{batch_}.first(count)) {
      if (completion.kind == device::WorkKind::kAcknowledged) {
        acknowledged += completion.length;
        continue;
      }
      const bool own = completion.kind < device::WorkKind::kReceive;
      (own                                             ? sent
       : completion.kind == device::WorkKind::kFailure ? failures
                                                       : received)
          .push_back(completion);
    }
    return count != 0;
  }

  device::Device& device;
  IpAddress ip;
  std::uint32_t mtu;
  Duration timeout = Duration::max();    // The longest timeout that the station's connections have.
  std::vector<device::Completion> sent;  // The completions of all that went through a send queue.
  std::vector<device::Completion> received;
  std::size_t acknowledged = 0;  // Messages.
  std::vector<device::Completion> failures;

 private:
  std::array<device::Completion, 8> batch_;
  std::deque<Buffer> buffers_;
  std::vector<std::unique_ptr<device::RcQueuePair>> queue_pairs_;
};

struct LinkOptions {
  std::size_t depth = 256;
  Duration timeout = Duration::max();
  // Without the engine's extensions, each end takes the other for another provider's.
  bool extensions = true;
};

// Two queue pairs that are connected to each other. Their stations own them.
struct Connection {
  device::RcQueuePair* a = nullptr;
  device::RcQueuePair* b = nullptr;
};

inline Connection connect(Station& a, Station& b, const LinkOptions& options = {}) {
  const Connection ends{&a.create_rc(options.depth), &b.create_rc(options.depth)};
  const auto parameters = [&](const Station& from, const Station& to, device::QueuePairInfo info) {
    if (!options.extensions) info.extensions = 0;
    return device::RcParameters{from.path_to(to), from.mtu, info,
                                std::min(options.timeout, from.timeout)};
  };
  ends.a->connect(parameters(a, b, ends.b->info()));
  ends.b->connect(parameters(b, a, ends.a->info()));
  return ends;
}

}  // namespace roceway::test
