// The RC queue pairs of one connection: when to have which, and opening and closing them at both
// ends.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "endpoint/path/paths.h"
#include "endpoint/rc/lane.h"
#include "endpoint/rc/quota.h"

namespace roceway::endpoint {

// Where operations are to go.
struct ActiveLanes {
  Lane* primary = nullptr;  // For all that must stay in order. Null for the stream.
  bool held = false;     // The stream is not to be used.
  std::array<Lane*, kMostStripes> stripes{};
  std::size_t stripe_count = 0;
};

// If both ends request one on the same path at once, the one with the lower token prevails.
class Lanes final : private PermitHolder {
 public:
  using Reason = ControlMessage::Reason;

  Lanes(ActiveState& active_state, Shared& shared, IdleState& idle_state, Paths& paths) noexcept
      : active_state_{active_state}, shared_{shared}, idle_state_{idle_state}, paths_{paths} {}
  Lanes(const Lanes&) = delete;
  Lanes& operator=(const Lanes&) = delete;
  ~Lanes() override = default;

  [[nodiscard]] const std::vector<std::unique_ptr<Lane>>& all() const noexcept { return lanes_; }
  // Whether there are any, or the peer may still ask after some.
  [[nodiscard]] bool have_been() const noexcept;
  // Whether one waits for the peer's report.
  [[nodiscard]] bool any_closing() const noexcept;
  // Whether a device may still touch the memory of operations.
  [[nodiscard]] bool any_live() const noexcept;
  [[nodiscard]] bool promoted() const noexcept { return place_.held(); }
  [[nodiscard]] bool take_changed() noexcept { return std::exchange(changed_, false); }
  // Why one that the settings demand cannot be made, if so.
  [[nodiscard]] const std::string& trouble() const noexcept { return trouble_; }

  // For each burst of traffic. Takes a place under the cap, or after several an idle peer's.
  void promote(Instant now);
  // For each read and write, and each message that has to wait.
  void on_submitted(Instant now, std::size_t size) noexcept;
  // Closes those whose paths no longer suit them, and opens what is missing.
  void follow_paths(Instant now);
  [[nodiscard]] ActiveLanes choose(Instant now, const Lane* primary) const noexcept;

  void on_control(Instant now, const ControlMessage& message, const Origin& origin);
  // Something has come through it, so the peer's end is connected.
  void confirm(Lane& lane) noexcept;
  // What has been sent may have taken a dead flow.
  void repeat_handshakes(Instant now) noexcept;
  void on_proof(Lane& lane, Instant now) noexcept;
  // It has stalled for so long, while its path answered, that its own flow is to blame.
  [[nodiscard]] bool has_silent_flow(Instant now, const Lane& lane) const noexcept;
  // Each flow would take a share of its own from other traffic, so only the first may compete.
  void spare_other_traffic(Instant now) noexcept;
  // Replaces all on `path` whose flows no ping proves.
  void change_flows(Instant now, const Path& path);
  void close(Instant now, Lane& lane, device::CompletionStatus cause,
             Reason reason = Reason::kOutdated) noexcept;
  // There are to be none for a while.
  void pause(Instant now) noexcept;
  // There are to be none again, and the peer may never confirm that they are closed.
  void on_goodbye(Instant now) noexcept;
  // After a failure of the connection. The peer is told nothing more.
  void abort_all(Instant now) noexcept;
  // Its queue pair is destroyed, and all of its completions have been seen.
  void on_drained(Instant now, Lane& lane) noexcept;
  // One that is closed at both ends, or null.
  [[nodiscard]] std::unique_ptr<Lane> take_closed() noexcept;

  // Unless the connection is `active`, nothing is repeated.
  void on_timer(Instant now, bool active) noexcept;
  [[nodiscard]] Instant deadline(bool active) const noexcept;

 private:
  struct Gone {
    std::uint32_t id = 0;
    std::uint32_t writes_served = 0;
  };

  [[nodiscard]] bool may_have_any(Instant now) const noexcept;
  [[nodiscard]] bool to_self() const noexcept { return idle_state_.token == shared_.address.token; }
  void loop_back(Lane& lane);
  [[nodiscard]] bool take_place(Instant now, bool may_evict, bool for_transfers);
  // Whether copying its transfers over UD has cost more than a NIC's queue pair does.
  [[nodiscard]] bool needs_reads() const noexcept;
  void demote() noexcept;
  void release(Instant now) noexcept;
  void open_missing(Instant now);

  [[nodiscard]] std::uint32_t traffic() const noexcept override;
  [[nodiscard]] bool is_transferring() const noexcept override;
  void evict(Instant now, const Permit& place) noexcept override;

  [[nodiscard]] bool may_spread(Instant now, const Lane& first) const noexcept;
  [[nodiscard]] bool take_place_to_spread(Instant now) noexcept;
  void open_further_flows(Instant now);
  void stop_spreading(Instant now) noexcept;
  [[nodiscard]] std::uint8_t choose_flow(const Path& path, std::uint8_t slot) noexcept;
  void start_trial(Instant now, Lane& lane) noexcept;
  void on_trial_failed(Instant now, Lane& lane);

  [[nodiscard]] Lane* on_path(const Path& path, std::uint8_t slot) const noexcept;
  [[nodiscard]] Lane* with_id(std::uint32_t id) const noexcept;
  [[nodiscard]] Lane* create(Instant now, Path& path, std::uint32_t id, std::uint32_t mtu,
                             std::uint8_t slot);
  void request(Instant now, Lane& lane);
  [[nodiscard]] bool connect(Lane& lane, const ControlMessage& from_peer);
  void discard(const Lane& lane) noexcept;
  void on_request(Instant now, const ControlMessage& request, const Origin& origin);
  void on_accept(Instant now, Lane& lane, const ControlMessage& accept);
  void on_refusal(Instant now, const Lane& lane) noexcept;
  void on_close(Instant now, Lane& lane, const ControlMessage& message);
  void enter(Instant now, Lane& lane, Lane::State state) noexcept;
  void repeat(Instant now, Lane& lane) noexcept;
  void send_report(Instant now, ControlMessage::Kind kind, Gone of, device::CompletionStatus cause,
                   Reason reason) noexcept;

  ActiveState& active_state_;
  Shared& shared_;
  IdleState& idle_state_;
  Paths& paths_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::vector<Gone> gone_;  // The last few.
  Instant paused_until_{};
  std::string trouble_;

  Permit place_{shared_.promoted, *this};
  std::uint32_t submitted_ = 0;  // Operations and kibibytes.
  std::size_t transferred_ = 0;  // Bytes of large reads and writes, since it last had a place.
  Instant bursts_since_{};
  std::uint32_t bursts_ = 0;
  std::uint8_t refusals_ = 0;  // Since it last had a queue pair. An eviction counts as one.
  bool may_evict_ = false;

  Permit place_to_spread_{shared_.spread, *this};
  std::size_t large_bytes_ = 0;  // Towards spreading.
  Instant spreading_paused_until_{};
  bool spreading_ = false;  // This end opens further flows. Else it only accepts them.
  std::uint8_t last_flow_ = 0;

  std::size_t largest_transfer_ = 0;
  Instant last_silence_{};
  std::uint8_t timeouts_ = 0;       // Each doubles the time until the next flow is blamed.
  std::uint8_t failed_trials_ = 0;  // In a row.
  bool peer_leaves_ = false;
  bool wary_ = false;  // A flow has been silent, so a NIC's new ones go on trial.
  bool changed_ = false;
  bool abandoned_ = false;
};

}  // namespace roceway::endpoint
