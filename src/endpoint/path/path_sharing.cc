#include "endpoint/path/path_sharing.h"

#include "endpoint/active_state.h"

namespace roceway::endpoint {

bool PathSharing::acquire(Instant now) {
  if (inherit()) return true;
  if (paths_.joins_nics() || remote_host_.take_turn(peer_, false, now)) {
    validator_.validate_new(now);
    return !paths_.all().empty();
  }
  remote_host_.waiting().push_back(*this);
  return true;
}

bool PathSharing::inherit() {
  const auto& proven = remote_host_.path();
  if (paths_.joins_nics() || !proven || !paths_.inherit(*proven)) return false;
  readiness_.on_path_inherited();
  return true;
}

void PathSharing::share(Instant now, const Path* path, bool is_stalled) {
  const auto proven = paths_.to_share(path);
  if (!proven || path->proven <= remote_host_.last_loss()) return;
  remote_host_.set_path(*proven);
  if (!is_stalled) remote_host_.end_turn(peer_);
  // The list is taken over first, since a connection that advances may call share() in its turn.
  List<PathSharing> waiting;
  waiting.append(remote_host_.waiting());
  while (PathSharing* const other = waiting.pop_front()) {
    if (other == this || other->owner_.has_path() || other->owner_.failed()) continue;
    if (!other->inherit()) other->validator_.validate_new(now);
    other->owner_.advance(now);
  }
}

}  // namespace roceway::endpoint
