// UCT's endpoint: a program's handle on a connection, of which it may have several.
#pragma once

#include <uct/api/uct.h>

#include <memory>

#include "base/containers/list.h"
#include "base/containers/ring.h"
#include "endpoint/connection.h"

namespace roceway::uct {

class Endpoint;
class Interface;
struct Blocked;
struct Cancelled;
struct Unreported;

// The state of an endpoint that has had to wait, has failed or is cancelled. Other endpoints do
// without it.
struct Backlog : Link<Blocked>, Link<Cancelled>, Link<Unreported> {
  enum class State : std::uint8_t { kOpen, kCancelling, kCancelled };

  explicit Backlog(Endpoint& of) noexcept : endpoint{of} {}

  Endpoint& endpoint;
  Ring<uct_pending_req_t*> pending;
  Ring<uct_completion_t*> completions;  // One entry for each cancelled operation.
  State state = State::kOpen;
  bool resuming = false;
};

class Endpoint final : public uct_ep_t, public Link<Endpoint> {
 public:
  static constexpr std::size_t kMaxShortMessage = endpoint::SendBuffers::kMostPacked;
  static constexpr std::size_t kMaxHeader = endpoint::kRoomForUpperHeader;
  static constexpr std::size_t kMaxShortPut = 248;
  static constexpr std::size_t kMaxZeroCopy = std::size_t{8} << 20;
  // What calls and completions give once the connection has failed.
  static constexpr ucs_status_t kFailed = UCS_ERR_ENDPOINT_TIMEOUT;

  Endpoint(Interface& interface, endpoint::Connection& connection) noexcept;
  ~Endpoint() { connection_.disown(this); }

  [[nodiscard]] Interface& interface() const noexcept { return interface_; }
  [[nodiscard]] endpoint::Connection& connection() const noexcept { return connection_; }
  [[nodiscard]] endpoint::Token peer() const noexcept {
    return connection_.idle_state().peer.token;
  }
  [[nodiscard]] Backlog& backlog();

  // Whether a new operation may start. None may overtake a pending request.
  [[nodiscard]] bool may_start() const noexcept {
    return !connection_.failed() &&
           (!backlog_ || (!is_cancelled() && (backlog_->pending.empty() || backlog_->resuming)));
  }
  template <typename... Arguments>
  [[nodiscard]] endpoint::Operation* prepare(Arguments... arguments) noexcept {
    endpoint::Operation* const operation =
        may_start() ? connection_.prepare(arguments...) : nullptr;
    if (operation != nullptr) operation->callback.owner = this;
    return operation;
  }
  // The status for a call whose operation could not start.
  [[nodiscard]] ucs_status_t rejection() const noexcept {
    return is_cancelled() ? UCS_ERR_CANCELED : connection_.failed() ? kFailed : UCS_ERR_NO_RESOURCE;
  }
  [[nodiscard]] endpoint::Callback callback_for(uct_completion_t* completion) const noexcept;
  [[nodiscard]] ucs_status_t flush(uct_completion_t* completion) noexcept;
  // A flush with UCT_FLUSH_FLAG_CANCEL, which does not wait for the peer.
  [[nodiscard]] ucs_status_t cancel(uct_completion_t* completion) noexcept;
  // Calls the completion of the next cancelled operation.
  void complete_cancelled() noexcept;

  [[nodiscard]] ucs_status_t add_pending(uct_pending_req_t* request) noexcept;
  void purge_pending(uct_pending_purge_callback_t function, void* argument) noexcept;
  [[nodiscard]] bool can_resume() const noexcept {
    return !backlog_->pending.empty() && connection_.has_room() && !connection_.failed();
  }
  // Runs pending requests while there is room. Returns how many have made progress.
  unsigned resume() noexcept;

 private:
  [[nodiscard]] bool is_cancelled() const noexcept {
    return backlog_ && backlog_->state != Backlog::State::kOpen;
  }

  Interface& interface_;
  endpoint::Connection& connection_;
  std::unique_ptr<Backlog> backlog_;
};

}  // namespace roceway::uct
