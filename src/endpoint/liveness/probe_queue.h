// A rank's limited attention to peers that have long been silent.
#pragma once

#include <cstddef>
#include <utility>

#include "base/containers/list.h"

namespace roceway::endpoint {

class ProbeTicket;

// Each that is admitted costs pings and descriptors, and a debugger may have stopped thousands.
class ProbeQueue {
 public:
  static constexpr std::size_t kMostAdmitted = 32;

 private:
  friend class ProbeTicket;
  List<ProbeTicket> waiting_;  // Empty unless as many as may be are admitted.
  std::size_t admitted_ = 0;
};

class ProbeTicket : public Link<ProbeTicket> {
 public:
  explicit ProbeTicket(ProbeQueue& all) noexcept : all_{all} {}
  ~ProbeTicket() { leave(); }

  [[nodiscard]] bool waits() const noexcept { return linked(); }
  // Returns whether it is admitted. Otherwise it waits, behind those that came before.
  [[nodiscard]] bool apply() noexcept {
    if (admitted_ || waits()) return admitted_;
    admitted_ = all_.admitted_ < ProbeQueue::kMostAdmitted;
    admitted_ ? void(++all_.admitted_) : all_.waiting_.push_back(*this);
    return admitted_;
  }
  void leave() noexcept {
    unlink();
    if (!std::exchange(admitted_, false)) return;
    ProbeTicket* const next = all_.waiting_.pop_front();
    next != nullptr ? void(next->admitted_ = true) : void(--all_.admitted_);
  }
  // Goes behind those that wait, if any do.
  void give_way() noexcept {
    if (!admitted_ || all_.waiting_.empty()) return;
    leave();
    all_.waiting_.push_back(*this);
  }

 private:
  ProbeQueue& all_;
  bool admitted_ = false;
};

}  // namespace roceway::endpoint
