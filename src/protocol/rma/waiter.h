// How the calls of one window poll and wait for other ranks, and learn that one has died.
#pragma once

#include "protocol/monitor/wait_meter.h"
#include "protocol/rma/group.h"

namespace roceway::protocol::rma {

// Callers of this class hold the worker's lock, and only once. Every poll lets go of the lock
// meanwhile.
class Waiter {
 public:
  Waiter(Keeper& lock, Members& members, const Group& group, Peers& peers, const Ifaces& ifaces,
         WaitMeter& meter, Activity& activity) noexcept
      : lock_{lock},
        members_{members},
        group_{group},
        peers_{peers},
        ifaces_{ifaces},
        meter_{meter},
        activity_{activity} {}

  void poll() noexcept {
    if (awaited_ == nullptr) activity_.on_test();
    lock_.unlock();
    members_.progress();
    lock_.lock();
  }
  // Polls on behalf of a wait for a call of `member`'s.
  void poll_for(const Member& member) noexcept {
    awaited_ = &member;
    poll();
    awaited_ = nullptr;
  }
  // The member that the program is polling for just now, or null.
  [[nodiscard]] const Member* awaited() const noexcept { return awaited_; }
  // Polls until `done`, which needs `member` to act.
  template <typename Done>
  void wait(const Member& member, Done done) {
    const WaitMeter::Scope waiting{meter_};
    while (!done()) {
      watch(member);
      poll_for(member);
    }
    meter_.on_arrival(&member.peer());
  }

  // Counts a call that does not poll. Once the result is true, it stays so until pace() is called.
  [[nodiscard]] bool poll_is_due() noexcept { return --calls_until_poll_ < 0; }
  // Polls now and then. A program that only ever accesses must still hear of what is complete, and
  // of its peers' needs.
  void pace() noexcept {
    if (poll_is_due()) [[unlikely]] {
      catch_up();
    }
  }
  // For a call that has nothing to wait for, but that a program may spin on. Where all ranks share
  // their memory, what the program spins for needs no poll, and a poll costs ten times the call.
  void poll_in_passing() noexcept {
    if (group_.all_mapped()) {
      pace();
    } else {
      poll();
    }
  }

  // Has the next sweep check on `member`, so that its death ends the job and not just its answers.
  void watch(const Member& member) noexcept { peers_.watch(member.peer()); }
  // True only on the kernel's word, and so only for a rank on this host.
  [[nodiscard]] bool has_died(int rank) const;
  // Ends the job. `when` completes the words "has died".
  [[gnu::cold]] void report_death(int rank, const char* when) noexcept;

 private:
  static constexpr int kCallsPerPoll = 256;
  static constexpr int kCallsPerPollInMemory = 1024;  // Some microseconds' worth.

  void catch_up() noexcept;

  Keeper& lock_;
  Members& members_;
  const Group& group_;
  Peers& peers_;
  const Ifaces& ifaces_;
  WaitMeter& meter_;
  Activity& activity_;
  const Member* awaited_ = nullptr;
  int calls_until_poll_ = kCallsPerPoll;
};

}  // namespace roceway::protocol::rma
