// The device of one rail, with its receive buffers and the sessions that have queue pairs on it.
#pragma once

#include <cstddef>
#include <memory>
#include <unordered_map>

#include "base/log.h"
#include "device/device.h"
#include "endpoint/buffer_pool.h"
#include "endpoint/operation.h"

namespace roceway::endpoint {

class Session;

class RailDevice {
 public:
  RailDevice(Memory& memory, std::size_t rail, std::unique_ptr<device::Device> device) noexcept
      : rail_{rail}, receives_{memory, kLargestBuffer, 1U << rail}, device_{std::move(device)} {}

  [[nodiscard]] device::Device& device() const noexcept { return *device_; }

  // Posts more receive buffers. Returns false if they cannot all be had.
  [[nodiscard]] bool stock(std::size_t count) noexcept {
    receives_.try_again();
    for (std::size_t i = 0; i < count; ++i) {
      Buffer* const buffer = receives_.take();
      if (buffer == nullptr) return false;
      repost(*buffer);
    }
    return true;
  }
  void repost(Buffer& buffer) noexcept {
    if (!device_->post_receive(buffer.as_receive(rail_))) panic("a receive buffer was refused");
  }

  [[nodiscard]] bool in_use() const noexcept { return !sessions_.empty(); }
  void add(Qpn qpn, Session& session) { sessions_[qpn] = &session; }
  void remove(Qpn qpn) noexcept {
    sessions_.erase(qpn);
    last_session_ = nullptr;
  }
  // Null for a queue pair that was given up during its handshake.
  [[nodiscard]] Session* find(Qpn qpn) noexcept {
    if (last_session_ == nullptr || qpn != last_qpn_) [[unlikely]] {
      const auto found = sessions_.find(qpn);
      last_qpn_ = qpn;
      last_session_ = found != sessions_.end() ? found->second : nullptr;
    }
    return last_session_;
  }

 private:
  std::size_t rail_;
  BufferPool receives_;  // It outlives the device, which holds its buffers.
  std::unique_ptr<device::Device> device_;
  std::unordered_map<Qpn, Session*> sessions_;
  Qpn last_qpn_{};
  Session* last_session_ = nullptr;
};

}  // namespace roceway::endpoint
