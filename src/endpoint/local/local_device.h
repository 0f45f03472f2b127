// One of a transport's devices, the engine or a NIC, with its receive buffers and its queue pairs.
#pragma once

#include <cstddef>
#include <memory>
#include <unordered_map>
#include <vector>

#include "base/log.h"
#include "device/device.h"
#include "endpoint/memory/buffer_pool.h"
#include "endpoint/operation.h"
#include "endpoint/ud/datagram_port.h"

namespace roceway::endpoint {

class Lane;

class LocalDevice {
 public:
  LocalDevice(Memory& memory, std::size_t index, std::unique_ptr<device::Device> device) noexcept
      : index_{index},
        receives_{memory, index == kEngineIndex ? kLargestBuffer : buffer_for(kMaxNicMessage),
                  1U << index},
        device_{std::move(device)},
        datagrams_{memory, index, device_->capabilities().datagram_receives} {}

  [[nodiscard]] device::Device& device() const noexcept { return *device_; }
  // The port is never open on a NIC that has no UD queue pairs.
  [[nodiscard]] DatagramPort& datagrams() noexcept { return datagrams_; }
  [[nodiscard]] std::uint8_t index() const noexcept { return static_cast<std::uint8_t>(index_); }

  // Posts more receive buffers. Returns false if they cannot all be had.
  [[nodiscard]] bool post_receives(std::size_t count) noexcept {
    receives_.try_again();
    for (std::size_t i = 0; i < count; ++i) {
      Buffer* const buffer = receives_.take();
      if (buffer == nullptr) return false;
      repost(*buffer);
    }
    return true;
  }
  // Makes sure that the receives of one more queue pair are posted.
  [[nodiscard]] bool post_receives_for_new_lane() noexcept {
    if (lanes_.size() < stocked_for_) return true;
    const bool stocked = post_receives(device_->capabilities().own_receives);
    stocked_for_ += stocked ? 1 : 0;
    return stocked;
  }
  void repost(Buffer& buffer) noexcept {
    if (!device_->post_receive(buffer.as_receive(index_))) panic("a receive buffer was refused");
  }

  [[nodiscard]] bool in_use() const noexcept { return !lanes_.empty(); }
  // Returns a queue pair whose number means nothing else on this device. A NIC may give out a
  // number again as soon as its queue pair is destroyed, while completions that bear the number are
  // still to be handled. Throws Error.
  [[nodiscard]] std::unique_ptr<device::RcQueuePair> create_rc(std::size_t send_depth) {
    std::vector<std::unique_ptr<device::RcQueuePair>> passed_over;  // Keeps their numbers taken.
    for (;;) {
      auto queue_pair = device_->create_rc(send_depth);
      const Qpn qpn = queue_pair->info().qpn;
      if (!lanes_.contains(qpn) && qpn != datagrams_.qpn()) return queue_pair;
      passed_over.push_back(std::move(queue_pair));
    }
  }
  void add(Qpn qpn, Lane& lane) { lanes_[qpn] = &lane; }
  void remove(Qpn qpn) noexcept {
    lanes_.erase(qpn);
    last_lane_ = nullptr;
  }
  // Returns null for a queue pair that has been removed.
  [[nodiscard]] Lane* find(Qpn qpn) noexcept {
    if (last_lane_ == nullptr || qpn != last_qpn_) [[unlikely]] {
      const auto found = lanes_.find(qpn);
      last_qpn_ = qpn;
      last_lane_ = found != lanes_.end() ? found->second : nullptr;
    }
    return last_lane_;
  }

 private:
  std::size_t index_;
  BufferPool receives_;  // The pool outlives the device, which holds its buffers.
  std::unique_ptr<device::Device> device_;
  DatagramPort datagrams_;
  std::unordered_map<Qpn, Lane*> lanes_;
  std::size_t stocked_for_ = 0;
  Qpn last_qpn_{};
  Lane* last_lane_ = nullptr;
};

}  // namespace roceway::endpoint
