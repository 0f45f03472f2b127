// A limit on the peers that have RC queue pairs. Its permits go to the peers that are busy now.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/containers/list.h"
#include "base/time.h"

namespace roceway::endpoint {

class Permit;

class PermitHolder {
 public:
  virtual ~PermitHolder() = default;
  // A count of operations and kibibytes, in both directions, which may wrap.
  [[nodiscard]] virtual std::uint32_t traffic() const noexcept = 0;
  // Whether a transfer is under way, which may be too long to show in traffic().
  [[nodiscard]] virtual bool is_transferring() const noexcept = 0;
  // The holder must release its permit.
  virtual void evict(Instant now) noexcept = 0;
};

// Evicts by the clock algorithm: holders are checked only when a permit is wanted, and each at most
// once a second, so a busy holder pays nothing for its permit.
class Quota {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  void add(Instant now, Permit& permit) noexcept;
  void remove(Permit& permit) noexcept;
  // Returns false if no holder is idle.
  [[nodiscard]] bool evict_idle_holder(Instant now) noexcept;

 private:
  List<Permit> permits_;  // Ordered by the time of their last check.
  std::size_t size_ = 0;
};

class Permit : public Link<Permit> {
 public:
  Permit(Quota& quota, PermitHolder& holder) noexcept : quota_{quota}, holder_{holder} {}
  ~Permit() { release(); }

  [[nodiscard]] bool held() const noexcept { return linked(); }
  // Becomes one of at most `most` permits, with `may_evict` at the cost of an idle holder. Returns
  // whether the permit is held.
  [[nodiscard]] bool acquire(Instant now, std::size_t most, bool may_evict) noexcept {
    if (held()) return true;
    if (quota_.size() >= most && !(may_evict && quota_.evict_idle_holder(now))) return false;
    quota_.add(now, *this);
    return true;
  }
  void release() noexcept {
    if (held()) quota_.remove(*this);
  }

  // The quota's interface.
  [[nodiscard]] PermitHolder& holder() const noexcept { return holder_; }
  [[nodiscard]] Instant checked_at() const noexcept { return checked_at_; }
  [[nodiscard]] std::int32_t traffic_since_check() const noexcept {
    return static_cast<std::int32_t>(holder_.traffic() - traffic_at_check_);
  }
  void note_check(Instant now) noexcept {
    checked_at_ = now;
    traffic_at_check_ = holder_.traffic();
  }

 private:
  Quota& quota_;
  PermitHolder& holder_;
  Instant checked_at_{};
  std::uint32_t traffic_at_check_ = 0;
};

}  // namespace roceway::endpoint
