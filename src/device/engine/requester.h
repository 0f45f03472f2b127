// The sending half of an RC queue pair. It does no I/O, and `now` never goes backwards.
#pragma once

#include <cstdint>

#include "base/ring.h"
#include "congestion/loss_window.h"
#include "congestion/round_trip.h"
#include "device/device.h"
#include "device/engine/context.h"
#include "wire/ack_extension.h"
#include "wire/packet.h"

namespace roceway::engine {

// Repairs loss by go-back-N. Packets are numbered in 64 bits, of which the PSN is the low 24.
class Requester {
 public:
  Requester(Context& context, ReadBudget::Reader& reader, const Terms& terms, Psn first,
            const device::RcParameters& parameters) noexcept;
  Requester(const Requester&) = delete;
  Requester& operator=(const Requester&) = delete;
  ~Requester() { release_reads(); }

  [[nodiscard]] std::size_t posted() const noexcept { return queue_.size(); }
  void post(const device::SendRequest& request);
  // Asks for an acknowledgement of what is posted, unless one is on its way.
  void hurry() noexcept;

  // `extension` is null opposite a verbs peer.
  void on_ack(Instant now, const wire::Packet& ack, const wire::AckExtension* extension) noexcept;
  // A read response or an atomic acknowledgement.
  void on_response(Instant now, const wire::Packet& response) noexcept;
  void on_congestion(Instant now) noexcept;
  void on_timeout(Instant now) noexcept;

  // The next packet that the windows allow. Its payload is borrowed from the request, or, if it is
  // small, valid until the next call.
  [[nodiscard]] bool poll_packet(Instant now, wire::Packet& packet) noexcept;
  // When on_timeout() is due.
  [[nodiscard]] Instant deadline() const noexcept { return deadline_; }

  // Completes the oldest request with `outcome`, and the others, and all later ones, as flushed.
  void fail(device::Outcome outcome) noexcept;
  [[nodiscard]] bool failed() const noexcept { return failed_; }

 private:
  using Number = std::uint64_t;

  struct Work {
    device::SendRequest request;
    device::Outcome fault = device::Outcome::kOk;  // Reported when the request is the oldest.
    Number first = 0;
    Number end = 0;
    std::uint64_t charge_before = 0;  // Of all sends and writes ever posted before this one.
    Instant sent{};                   // When its last packet went, if that happened just once.

    [[nodiscard]] bool fetches() const noexcept { return request.kind >= device::WorkKind::kRead; }
  };

  [[nodiscard]] bool next_request(Instant now, wire::Packet& packet) noexcept;
  [[nodiscard]] bool next_data(const Work& work, wire::Packet& packet) noexcept;
  [[nodiscard]] bool next_fetch(const Work& work, wire::Packet& packet) noexcept;
  void make_query(wire::Packet& packet) noexcept;
  [[nodiscard]] device::Outcome check(const device::SendRequest& request) const noexcept;
  [[nodiscard]] MutableBytes part(const Work& work, Number packet) const noexcept;
  [[nodiscard]] std::uint64_t charge_up_to(std::size_t index, Number packet) const noexcept;
  [[nodiscard]] Number number_of(Psn psn) const noexcept {
    return unacked_ + static_cast<Number>(std::int64_t{psn.since(Psn{unacked_})});
  }
  // Takes the sends and writes before `end` as delivered. Returns false if it had to stop at a read
  // or an atomic, whose response is then missing.
  bool acknowledge(Instant now, Number end, Duration delay) noexcept;
  void advance(Instant now, Number unacked) noexcept;
  void complete_oldest(device::Outcome outcome);
  void restart_timer(Instant now) noexcept;
  [[nodiscard]] Duration timeout() const noexcept;
  [[nodiscard]] std::uint32_t packets_allowed() const noexcept;
  [[gnu::cold]] void on_nak(Instant now, wire::Syndrome syndrome) noexcept;
  [[gnu::cold]] void on_loss() noexcept;
  void go_back() noexcept;
  void rewind() noexcept;
  void release_reads() noexcept;

  Context& context_;
  ReadBudget::Reader& reader_;
  Terms terms_;
  std::uint8_t max_reads_;
  Duration patience_;

  Ring<Work> queue_;
  std::size_t cursor_ = 0;  // The index of the request that `next_` lies in.
  // unacked_ <= next_ <= highest_ <= end_.
  Number unacked_;  // Every packet before this one is acknowledged.
  Number next_;     // Next to send.
  Number highest_;  // No packet from this one on was ever sent.
  Number end_;      // The first of the next request to be posted.
  std::uint64_t charge_posted_ = 0;

  Ring<Number> fetch_ends_;           // Of the reads and atomics in flight.
  std::uint32_t reserved_reads_ = 0;  // Of the read budget, for their responses.

  std::uint32_t window_ = 0;  // The peer's grant.
  std::uint16_t window_serial_ = 0;
  congestion::LossWindow loss_window_;
  congestion::RoundTrip round_trip_;
  // An acknowledgement of the packets before this one has been asked for, or has come.
  Number asked_up_to_;
  std::uint64_t charge_asked_up_to_ = 0;
  Number hurry_up_to_ = 0;

  Instant deadline_ = kNever;
  Instant waiting_since_{};  // For news of the packet `unacked_`.
  Duration unanswered_{};
  std::uint8_t backoff_ = 0;
  std::uint8_t setbacks_ = 0;  // Times that it has gone back to `unacked_`, up to a limit.
  bool recovering_ = false;    // Went back for a loss, and has had no news of the packet since.
  bool waiting_rnr_ = false;   // Until `deadline_`.
  bool hungry_ = false;        // Has asked for a window.
  bool query_wanted_ = false;
  bool failed_ = false;
  Instant next_slowdown_{};  // Notifications before this are about the same congestion.
  wire::AckExtension::Encoded query_{};
};

}  // namespace roceway::engine
