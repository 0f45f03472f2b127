// The receiving half of an RC queue pair. It does no I/O, and `now` never goes backwards.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/containers/ring.h"
#include "base/counters/counters.h"
#include "congestion/probe_timeout.h"
#include "device/engine/key_table.h"
#include "device/engine/limits.h"
#include "device/engine/rc/attributes.h"
#include "device/engine/rc/incoming.h"
#include "device/engine/rc/reorder_buffer.h"
#include "device/engine/receive_queue.h"
#include "device/engine/udp/bounce_buffer.h"
#include "device/engine/udp/loans.h"
#include "wire/ack_extension.h"
#include "wire/packet.h"

namespace roceway::engine {

class Responder {
 public:
  // What a responder borrows from its engine.
  struct Resources {
    const KeyTable& keys;
    ReceiveQueue& receives;
    Ring<device::Completion>& completions;
    BounceBuffer& bounce;
    SlotPool& slots;
    Counters& counters;
    std::size_t& reorder_room;
    bool scatters;  // As Options::scatters.
  };

  Responder(const Resources& resources, const QueuePairAttributes& attributes, Psn first) noexcept;
  Responder(const Responder&) = delete;
  Responder& operator=(const Responder&) = delete;
  ~Responder() { stop(); }

  void on_request(Instant now, Stamp arrived, const wire::Packet& request) noexcept;
  // The middle packets of the send or write in progress. on_run() says how many have come.
  [[nodiscard]] Run expected_run() const noexcept;
  void on_run_payload(Bytes payload, std::byte* place) noexcept {
    if (operation_ == wire::Operation::kSend) {
      message_.add(payload, place);
    } else {
      copy_bytes(place, payload);
    }
  }
  void on_run(Instant now, std::uint32_t count) noexcept;
  void on_query(Psn sent_up_to, const wire::AckExtension& query) noexcept;
  void acknowledge_now() noexcept { ack_due_ = Instant{}; }

  // The next response to a read or an atomic, which needs has_responses(), or a run of at most
  // `longest`. Its payload is borrowed from registered memory. Returns false if that memory has
  // been deregistered.
  [[nodiscard]] bool poll_response(Instant now, wire::Packet& packet,
                                   std::uint32_t longest) noexcept;
  // Where the pages of the response last polled may be lent, if anywhere, and its end in that
  // stream.
  [[nodiscard]] Loans* loans() noexcept {
    return attributes_.extended && !repeating_ ? &loans_ : nullptr;
  }
  [[nodiscard]] std::uint64_t position() const noexcept { return charge_answered_; }
  // The peer has read the responses to all requests before `psn`.
  void on_all_read(Psn psn) noexcept {
    if (psn == expected_) loans_.on_read(charge_answered_);
  }
  // The ACK or NAK that is due by `now`. It waits for responses that the peer would otherwise take
  // for lost. Its payload is valid until the next call.
  [[nodiscard]] bool poll_ack(Instant now, wire::Packet& packet) noexcept;
  // What a send that is about to go may carry. It stands in for an ACK that was not asked for.
  [[nodiscard]] wire::CarriedAck poll_carried_ack(Instant now) noexcept;
  [[nodiscard]] bool has_responses() const noexcept {
    return !responses_.empty() || !repairs_.empty();
  }
  // When poll_ack() will have an ACK or a NAK.
  [[nodiscard]] Instant deadline() const noexcept { return ack_due_; }

  // Serves no more requests, and completes a receive that was in progress as flushed.
  void stop() noexcept;
  // Follows stop(), and leaves unanswered the reads that were taken before it.
  void drop_responses() noexcept {
    responses_.clear();
    repairs_.clear();
  }
  [[nodiscard]] bool stopped() const noexcept { return stopped_; }
  [[nodiscard]] std::uint32_t writes_served() const noexcept { return writes_served_; }

 private:
  // What is left to send for one read or atomic.
  struct Response {
    Psn psn;
    std::uint32_t packets = 1;
    std::uint32_t length = 0;
    Rkey rkey{};
    std::uint64_t address = 0;
    std::optional<std::uint64_t> original{};  // The old value that an atomic returns.
    Stamp requested{};
    bool started = false;
  };
  struct AtomicResult {
    std::optional<Psn> psn;
    std::uint64_t original = 0;
  };
  struct Nak {
    wire::Syndrome syndrome;
    Psn psn;
  };
  // kAck for a packet that was taken, and otherwise the NAK for it.
  using Verdict = wire::Syndrome;

  // Carries out a request that is not ahead of its turn.
  void take(Instant now, Stamp arrived, const wire::Packet& request) noexcept;
  [[nodiscard]] bool in_sequence(const wire::Packet& request) const noexcept;
  [[nodiscard]] Verdict on_send(const wire::Packet& request) noexcept;
  [[nodiscard]] Verdict on_write(const wire::Packet& request) noexcept;
  [[nodiscard]] Verdict on_read(const wire::Packet& request, Ring<Response>& queue) noexcept;
  [[nodiscard]] Verdict on_atomic(const wire::Packet& request) noexcept;
  [[gnu::cold]] void on_duplicate(Instant now, Stamp arrived, const wire::Packet& request) noexcept;
  [[gnu::cold]] void on_gap(Instant now, Stamp arrived, const wire::Packet& request) noexcept;
  [[gnu::cold]] void take_held(Instant now) noexcept;
  void extend(Instant now, wire::Packet& ack) noexcept;
  [[gnu::cold]] void refuse(Verdict verdict) noexcept;
  void owe_ack(Instant now, bool asked, Duration delay = congestion::kAckDelay) noexcept;
  void owe_nak(wire::Syndrome syndrome, Psn psn) noexcept;
  void complete_receive(device::WorkKind kind, device::CompletionStatus status,
                        const wire::Packet* last = nullptr);

  const KeyTable& keys_;
  ReceiveQueue& receives_;
  Ring<device::Completion>& completions_;
  Counters& counters_;
  bool scatters_;
  QueuePairAttributes attributes_;
  Psn expected_;
  ReorderBuffer held_;
  std::uint32_t msn_ = 0;
  std::uint32_t writes_served_ = 0;
  // Opposite a verbs peer, the PSNs of reads and atomics since the last send or write. An ACK stops
  // short of them: Soft-RoCE would take it for their response, and complete them with no data.
  std::uint32_t fetched_ = 0;

  // The send or write that is in progress.
  wire::Operation operation_ = wire::Operation::kUnknown;
  std::optional<device::ReceiveRequest> receive_;
  BounceBuffer::Message message_;
  std::uint32_t received_ = 0;
  std::uint32_t write_length_ = 0;
  Rkey write_key_{};
  std::uint64_t write_address_ = 0;

  Ring<Response> responses_;
  Ring<Response> repairs_;  // What an engine has asked for again. Repairs go first.
  // Nothing acknowledges a response. But an engine that has more than its window asked for, or has
  // a gap in its responses, sets the solicited bit, so any other request shows that the responses
  // further back have been read. These two members count responses by their charge().
  std::uint64_t charge_asked_ = 0;
  std::uint64_t charge_answered_ = 0;
  Loans loans_;
  bool repeating_ = false;  // The last response was a repair.
  // An atomic that is sent again must get its first result, and not be applied twice.
  std::array<AtomicResult, kMaxReads> atomic_results_{};
  std::size_t atomic_count_ = 0;

  Instant ack_due_ = kNever;
  Stamp last_arrival_{};  // The arrival of the request before `expected_`.
  std::uint64_t probe_ = 0;
  std::optional<Nak> nak_;  // The NAK that goes in place of the next ACK.
  // The NAK that stopped the responder, which is repeated in case it was lost.
  std::optional<Nak> refusal_;
  // Packets beyond `expected_` call for no further NAK. A sequence error or an RNR NAK sets this.
  bool gap_reported_ = false;
  bool not_ready_ = false;  // There was no receive for the request `expected_`.
  bool stopped_ = false;
  wire::AckExtension::Encoded extension_{};
};

}  // namespace roceway::engine
