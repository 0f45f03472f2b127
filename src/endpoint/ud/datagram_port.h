// A device's one UD queue pair, for all peers, with its buffers.
#pragma once

#include <memory>
#include <vector>

#include "device/device.h"
#include "endpoint/memory/buffer_pool.h"

namespace roceway::endpoint {

class DatagramPort {
 public:
  // The token, and not this Q_Key, keeps strangers out. A key with its top bit set would be a
  // privileged one on a NIC.
  static constexpr Qkey kKey{0x526f'6365};

  DatagramPort(Memory& memory, std::size_t device_index, std::size_t receives) noexcept;

  // Returns false if the port's buffers cannot be had. Throws Error.
  [[nodiscard]] bool open(device::Device& device);
  // After close(), the device must be polled until it is empty, before the next open().
  void close() noexcept { queue_pair_.reset(); }
  // The number of the port's latest queue pair, or 0.
  [[nodiscard]] Qpn qpn() const noexcept { return qpn_; }
  void forget_number() noexcept { qpn_ = {}; }
  // A NIC's queue pair fails for good when it is given a packet while its link is down.
  [[nodiscard]] bool broken() const noexcept { return broken_; }

  // Datagrams that had come are still delivered after close(), and may ask for a further queue.
  [[nodiscard]] std::optional<Qpn> add_queue() noexcept {
    return queue_pair_ ? queue_pair_->add_queue() : std::nullopt;
  }

  [[nodiscard]] bool can_send() const noexcept { return !broken_ && !free_.empty(); }
  // Whether a burst of pings would go out whole.
  [[nodiscard]] bool has_spare() const noexcept { return free_.size() >= kSends / 2; }
  // Adds `message` to the next batch, if the port can_send(). `message` has encode().
  template <typename Message>
  void add(const Message& message) noexcept {
    if (can_send()) add_encoded(message.encode(free_.back()->memory.data()));
  }
  // Sends the batch. Returns the bytes that went out, which may be none. The buffers of a batch
  // that is `rationed` come back only with the next poll, which bounds what goes out between two
  // polls.
  std::size_t flush(const device::DatagramTarget& target, bool rationed) noexcept;

  // Returns the datagram that has come, if any. Its bytes are valid until finish().
  [[nodiscard]] MutableBytes on_completion(const device::Completion& completion) noexcept;
  void finish(const device::Completion& completion) noexcept;

  // The device had no more completions.
  void on_drained() noexcept { backlog_ = 0; }
  void on_datagram(Instant now) noexcept {
    if (++backlog_ >= receives_ / 2) crowded_until_ = now + kCrowdedFor;
  }
  // Whether the port has lately had so many datagrams at once that others may have found no
  // receive.
  [[nodiscard]] bool is_crowded(Instant now) const noexcept { return now < crowded_until_; }

 private:
  static constexpr std::size_t kSends = 64;
  // A backlog is reported in pongs for this long.
  static constexpr Duration kCrowdedFor = 1s;

  void add_encoded(std::size_t size) noexcept;

  std::size_t device_index_;
  std::size_t receives_;
  BufferPool pool_;
  std::vector<Buffer*> buffers_;  // The receive buffers, and then the send buffers.
  std::vector<Buffer*> free_;
  std::vector<device::SendRequest> batch_;
  std::unique_ptr<device::UdQueuePair> queue_pair_;
  Qpn qpn_{};
  bool broken_ = true;
  std::size_t backlog_ = 0;
  Instant crowded_until_{};
};

}  // namespace roceway::endpoint
