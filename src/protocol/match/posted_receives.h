// The receives that wait for a message.
#pragma once

#include <array>
#include <cstdint>

#include "protocol/match/keyed_queues.h"
#include "protocol/request.h"

namespace roceway::protocol {

// Receives queue by their pattern, wildcards and all. A message can match only four patterns, and
// takes the oldest of the receives at the front of those queues.
class PostedReceives {
 public:
  void add(Receive& receive) {
    receive.order = next_order_++;
    receive.stage = Receive::Stage::kPosted;
    if (count_++ == 0) {
      alone_ = &receive;
      return;
    }
    if (alone_ != nullptr) enqueue(*std::exchange(alone_, nullptr));
    enqueue(receive);
  }
  void remove(Receive& receive) noexcept {
    receive.stage = Receive::Stage::kUnposted;
    --count_;
    if (std::exchange(alone_, nullptr) == nullptr) {
      queues_[shape_of(receive.envelope)].remove(&receive);
    }
  }
  // The receive that `message` matches, if any.
  [[nodiscard]] Receive* find(const Envelope& message) const noexcept {
    if (alone_ != nullptr) {
      const Envelope& pattern = alone_->envelope;
      const bool matches =
          pattern.context == message.context &&
          (pattern.source == message.source || pattern.source == kAny) &&
          (pattern.tag == message.tag || (pattern.tag == kAny && message.tag >= 0));
      return matches ? alone_ : nullptr;
    }
    Receive* oldest = nullptr;
    for (unsigned shape = 0; shape < shapes_for(message); ++shape) {
      Receive* const first = queues_[shape].front(pattern_for(message, shape));
      if (first != nullptr && (oldest == nullptr || first->order < oldest->order)) oldest = first;
    }
    return oldest;
  }
  [[nodiscard]] bool has_any_source() const noexcept {
    return alone_ != nullptr ? alone_->envelope.source == kAny
                             : !queues_[1].empty() || !queues_[3].empty();
  }
  [[nodiscard]] std::uint64_t ever_added() const noexcept { return next_order_; }
  // Visits the receives until `visit` returns false.
  template <typename Visit>
  void visit_while(Visit visit) const {
    if (alone_ != nullptr) visit(*alone_);
    for (const KeyedQueues<Nodes>& queues : queues_) {
      if (!queues.visit_while([&visit](const Receive* receive) { return visit(*receive); })) return;
    }
  }

 private:
  struct Nodes {
    using Ref = Receive*;
    static QueueLinks<Ref>& links(Ref receive) noexcept { return receive->links; }
    static const Envelope& key(Ref receive) noexcept { return receive->envelope; }
  };

  void enqueue(Receive& receive) { queues_[shape_of(receive.envelope)].push_back(&receive); }

  Receive* alone_ = nullptr;  // A lone receive, such as a blocking one, is in no queue.
  std::size_t count_ = 0;
  std::array<KeyedQueues<Nodes>, kShapes> queues_;
  std::uint64_t next_order_ = 0;
};

}  // namespace roceway::protocol
