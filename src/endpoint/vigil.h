// A watch, with the questions to the peer's kernel that it orders.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "endpoint/paths.h"
#include "endpoint/watch.h"

namespace roceway::endpoint {

class Vigil {
 public:
  void on_progress() noexcept {
    watch_.on_progress();
    inquiries_.clear();
  }

  [[nodiscard]] Watch::Orders on_tick(Shared& shared, const Standing& standing, const Paths& paths,
                                      Duration elapsed) {
    const Watch::Orders orders = watch_.on_tick(elapsed, poll(), shared.settings.peer_timeout);
    if (!orders.ask) return orders;
    inquiries_.clear();
    for (const auto& path : paths.all()) {
      if (path->rail != kEngineRail) continue;
      // An address that has never led to the peer may be another host's, whose word means nothing.
      const auto has_led_there = [&](const auto& other) {
        return other->was_good && other->path == path->path;
      };
      if (!standing.ready || std::any_of(paths.all().begin(), paths.all().end(), has_led_there)) {
        inquiries_.push_back(shared.port.sentry->ask(path->path, identity_of(standing.token)));
      }
    }
    is_certain_ = standing.ready;
    return orders;
  }

 private:
  [[nodiscard]] fabric::Presence poll() noexcept {
    using fabric::Presence;
    auto best = inquiries_.empty() ? Presence::kAsking : Presence::kGone;
    bool any_gone = false;
    for (const auto& inquiry : inquiries_) {
      const Presence presence = inquiry->poll();
      best = std::max(best, presence);
      any_gone = any_gone || presence == Presence::kGone;
    }
    return is_certain_ && any_gone && best == Presence::kUnreachable ? Presence::kGone : best;
  }

  Watch watch_;
  std::vector<std::unique_ptr<fabric::Inquiry>> inquiries_;
  bool is_certain_ = false;  // All that are asked are the peer's host.
};

}  // namespace roceway::endpoint
