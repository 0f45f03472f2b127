// A rank's limited places for peers with RC queue pairs, which go to those that are busy now.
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
  // Whether a transfer is under way, which may be too long to show in that count.
  [[nodiscard]] virtual bool is_transferring() const noexcept = 0;
  // It must leave `place`.
  virtual void evict(Instant now, const Permit& place) noexcept = 0;
};

// The clock algorithm: holders are looked at only when a place is wanted, and each at most once a
// second, so one that is busy pays nothing for its place.
class Quota {
 private:
  friend class Permit;
  List<Permit> held_;  // By the time of the last look.
  std::size_t count_ = 0;
};

class Permit : public Link<Permit> {
 public:
  Permit(Quota& places, PermitHolder& holder) noexcept : quota_{places}, holder_{holder} {}
  ~Permit() { leave(); }

  [[nodiscard]] bool held() const noexcept { return linked(); }
  // One of at most `most`. If all are taken and the tenant is `insistent`, an idle one is evicted.
  // Returns whether it is held.
  [[nodiscard]] bool take(Instant now, std::size_t most, bool may_evict) noexcept;
  void leave() noexcept;

 private:
  [[nodiscard]] bool evict_idle_holder(Instant now) noexcept;
  void note_look(Instant now) noexcept;

  Quota& quota_;
  PermitHolder& holder_;
  Instant looked_at_{};
  std::uint32_t traffic_ = 0;  // The tenant's, at that time.
};

}  // namespace roceway::endpoint
