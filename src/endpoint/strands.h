// The RC queue pairs of one connection: when to have which, and opening and closing them at both
// ends.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "endpoint/paths.h"
#include "endpoint/strand.h"

namespace roceway::endpoint {

// Where operations are to go.
struct Carriers {
  Strand* lead = nullptr;  // For all that must stay in order. Null for the stream.
  bool held = false;       // The stream is not to be used.
  std::array<Strand*, kMaxRails> stripes{};
  std::size_t stripe_count = 0;
};

// If both ends request one on the same path at once, the one with the lower token prevails.
class Strands {
 public:
  Strands(Session& session, Shared& shared, Standing& standing, Paths& paths) noexcept
      : session_{session}, shared_{shared}, standing_{standing}, paths_{paths} {}
  Strands(const Strands&) = delete;
  Strands& operator=(const Strands&) = delete;
  ~Strands() { demote(); }

  [[nodiscard]] const std::vector<std::unique_ptr<Strand>>& all() const noexcept {
    return strands_;
  }
  // Whether there are any, or the peer may still ask after some.
  [[nodiscard]] bool have_been() const noexcept { return !strands_.empty() || !gone_.empty(); }
  // Whether a device may still touch the memory of operations.
  [[nodiscard]] bool any_live() const noexcept;
  [[nodiscard]] bool promoted() const noexcept { return promoted_; }
  [[nodiscard]] bool take_changed() noexcept { return std::exchange(changed_, false); }
  // Why one that the settings demand cannot be made, if so.
  [[nodiscard]] const std::string& trouble() const noexcept { return trouble_; }

  // Takes a place under the cap, if there is one.
  void promote(Instant now);
  // Closes those whose paths no longer suit them, and opens what is missing.
  void follow_paths(Instant now);
  [[nodiscard]] Carriers choose(Instant now, const Strand* lead) const noexcept;

  void on_control(Instant now, const ControlMessage& message, const Origin& origin);
  // Something has come through it, so the peer's end is connected.
  void confirm(Strand& strand) noexcept;
  void close(Instant now, Strand& strand, device::Outcome cause) noexcept;
  // There are to be none for a while.
  void pause(Instant now) noexcept;
  // After a failure of the connection. The peer is told nothing more.
  void abort_all(Instant now) noexcept;
  // Its queue pair is destroyed, and all of its completions have been seen.
  void on_drained(Instant now, Strand& strand) noexcept;
  // One that is closed at both ends, or null.
  [[nodiscard]] std::unique_ptr<Strand> take_closed() noexcept;

  // Unless the connection is `active`, nothing is repeated.
  void on_timer(Instant now, bool active) noexcept;
  [[nodiscard]] Instant deadline(bool active) const noexcept;

 private:
  struct Gone {
    std::uint32_t id = 0;
    std::uint32_t writes_served = 0;
  };

  [[nodiscard]] bool may_have_any(Instant now) const noexcept;
  [[nodiscard]] bool to_self() const noexcept { return standing_.token == shared_.address.token; }
  void loop_back(Strand& strand);
  void demote() noexcept;
  void open_missing(Instant now);
  [[nodiscard]] Strand* on_path(const Path& path) const noexcept;
  [[nodiscard]] Strand* with_id(std::uint32_t id) const noexcept;
  [[nodiscard]] Strand* create(Instant now, Path& path, std::uint32_t id, std::uint32_t mtu);
  [[nodiscard]] bool connect(Strand& strand, const ControlMessage& from_peer);
  void discard(const Strand& strand) noexcept;
  void on_request(Instant now, const ControlMessage& request, const Origin& origin);
  void on_accept(Instant now, Strand& strand, const ControlMessage& accept);
  void on_close(Instant now, Strand& strand, const ControlMessage& message);
  void enter(Instant now, Strand& strand, Strand::State state) noexcept;
  void repeat(Instant now, Strand& strand) noexcept;
  void send_report(Instant now, ControlMessage::Kind kind, Gone of, device::Outcome cause) noexcept;

  Session& session_;
  Shared& shared_;
  Standing& standing_;
  Paths& paths_;
  std::vector<std::unique_ptr<Strand>> strands_;
  std::vector<Gone> gone_;  // The last few.
  Instant paused_until_{};
  std::string trouble_;
  bool promoted_ = false;
  bool changed_ = false;
  bool abandoned_ = false;
};

}  // namespace roceway::endpoint
