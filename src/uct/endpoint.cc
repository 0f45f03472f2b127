#include "uct/endpoint.h"

#include <cassert>

#include "uct/interface.h"

namespace roceway::uct {
namespace {

void complete(void* argument, bool succeeded) noexcept {
  auto* const completion = static_cast<uct_completion_t*>(argument);
  uct_completion_update_status(completion, succeeded ? UCS_OK : Endpoint::kFailed);
  if (--completion->count == 0) completion->func(completion);
}

void complete_unlocked(void* argument, bool succeeded) noexcept {
  const Interface::Unlocked unlocked;
  complete(argument, succeeded);
}

}  // namespace

Endpoint::Endpoint(Interface& interface, endpoint::Connection& connection) noexcept
    : uct_ep_t{&interface.handle}, interface_{interface}, connection_{connection} {}

Backlog& Endpoint::backlog() {
  if (!backlog_) backlog_ = std::make_unique<Backlog>(*this);
  return *backlog_;
}

endpoint::Callback Endpoint::callback_for(uct_completion_t* completion) const noexcept {
  const auto done = interface_.memory_domain().is_owned() ? complete : complete_unlocked;
  return {
      .done = completion != nullptr ? done : nullptr, .done_argument = completion, .owner = this};
}

ucs_status_t Endpoint::flush(uct_completion_t* completion) noexcept {
  if (!may_start()) return rejection();
  if (connection_.idle()) return UCS_OK;
  if (completion != nullptr) connection_.flush(callback_for(completion));
  connection_.request_ack();
  return UCS_INPROGRESS;
}

ucs_status_t Endpoint::cancel(uct_completion_t* completion) noexcept {
  Backlog& own = backlog();
  if (own.state == Backlog::State::kOpen) {
    for (const endpoint::Callback& callback : connection_.cancel(this)) {
      own.completions.push_back(static_cast<uct_completion_t*>(callback.done_argument));
    }
    const bool is_over = own.completions.empty() && !connection_.is_stopping();
    own.state = is_over ? Backlog::State::kCancelled : Backlog::State::kCancelling;
  }
  if (own.state == Backlog::State::kCancelled) return UCS_OK;
  if (completion != nullptr) own.completions.push_back(completion);
  interface_.add_cancelled(*this);
  return UCS_INPROGRESS;
}

void Endpoint::complete_cancelled() noexcept {
  assert(is_cancelled() && !backlog_->completions.empty());
  uct_completion_t* const completion = backlog_->completions.front();
  backlog_->completions.pop_front();
  const Interface::Unlocked unlocked{interface_};
  uct_completion_update_status(completion, UCS_ERR_CANCELED);
  complete(completion, false);
}

ucs_status_t Endpoint::add_pending(uct_pending_req_t* request) noexcept {
  if (may_start() && connection_.has_room()) return UCS_ERR_BUSY;
  backlog().pending.push_back(request);
  interface_.add_blocked(*this);
  return UCS_OK;
}

void Endpoint::purge_pending(uct_pending_purge_callback_t function, void* argument) noexcept {
  while (backlog_ && !backlog_->pending.empty()) {
    uct_pending_req_t* const request = backlog_->pending.front();
    backlog_->pending.pop_front();
    const Interface::Unlocked unlocked{interface_};
    if (function != nullptr) function(request, argument);
  }
}

unsigned Endpoint::resume() noexcept {
  unsigned count = 0;
  backlog_->resuming = true;
  while (can_resume()) {
    uct_pending_req_t* const request = backlog_->pending.front();
    const ucs_status_t status = [&] {
      const Interface::Unlocked unlocked{interface_};
      return request->func(request);
    }();
    if (status != UCS_OK && status != UCS_INPROGRESS) break;
    ++count;
    if (status == UCS_OK && !backlog_->pending.empty() && backlog_->pending.front() == request)
      backlog_->pending.pop_front();
  }
  backlog_->resuming = false;
  if (backlog_->pending.empty() || connection_.failed()) return count;
  if (!connection_.has_room()) connection_.request_ack();
  interface_.add_blocked(*this);
  return count;
}

}  // namespace roceway::uct
