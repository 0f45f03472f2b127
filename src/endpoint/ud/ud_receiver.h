// The receiving side of a connection's UD stream: credit, reassembly, and what is to be
// acknowledged.
#pragma once

#include "endpoint/idle_state.h"
#include "endpoint/local/devices.h"
#include "endpoint/local/upcalls.h"
#include "endpoint/path/path.h"
#include "endpoint/ud/ack_tracker.h"
#include "endpoint/ud/reassembly.h"

namespace roceway::endpoint {

class UdReceiver {
 public:
  enum class Result : std::uint8_t {
    kRefused,  // The datagram's fragment was not kept, and the peer will send it again.
    kNoted,    // The fragment is kept or not needed. take_next() may have a message now.
    kWhole,    // The fragment is the whole of the next message, which the caller must consume.
  };

  UdReceiver(Counters& counters, Devices& devices, const Upcalls& upcalls, ReassemblyPool& pool,
             const MessageCounts& counts) noexcept
      : counters_{counters},
        devices_{devices},
        upcalls_{upcalls},
        counts_{counts},
        reassembly_{pool} {}

  // Takes a numbered datagram that has come on `path`.
  [[nodiscard]] Result on_datagram(Instant now, const Datagram& datagram, const Origin& origin,
                                   Path& path);
  // The peer has asked on `path` for an acknowledgement at once.
  void on_ack_request(Instant now, Path& path) noexcept {
    answer_path_ = &path;
    acks_.answer_by(now);
  }
  [[nodiscard]] bool holds_fragments() const noexcept { return !reassembly_.empty(); }
  // Returns the next message if it is whole, and otherwise one without a buffer.
  [[nodiscard]] PooledMessage take_next() noexcept { return reassembly_.take(counts_.received); }

  // The path by which the peer's last datagram came. It is not null while an acknowledgement is
  // owed.
  [[nodiscard]] Path* answer_path() const noexcept { return answer_path_; }
  // When an acknowledgement must be sent, or kNever if none is owed.
  [[nodiscard]] Instant ack_deadline() const noexcept { return acks_.deadline(); }
  [[nodiscard]] Acknowledgement poll_ack(Instant now) noexcept {
    return acks_.poll_ack(now, counts_.received, upcalls_.backed_up() ? 0 : share_.credit());
  }
  // The queue to which the peer is to send on the device, or 0 for the queue pair's own.
  [[nodiscard]] Qpn receive_qpn(std::size_t device_index) const noexcept {
    return share_.qpn(devices_.credits(device_index));
  }

  // A peer that has sent nothing since the last tick leaves its credit to others.
  void on_tick() noexcept {
    if (!std::exchange(received_since_tick_, false)) release_credit();
  }
  void release_credit() noexcept { share_.leave(); }

 private:
  Counters& counters_;
  Devices& devices_;
  const Upcalls& upcalls_;
  const MessageCounts& counts_;
  AckTracker acks_;
  DatagramCredits::Share share_;
  Reassembly reassembly_;
  Path* answer_path_ = nullptr;
  bool received_since_tick_ = false;
};

}  // namespace roceway::endpoint
