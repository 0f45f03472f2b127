// The ranks of one window: what is known of each, how to tell it something, and how to wait for it.
#pragma once

#include <array>
#include <atomic>
#include <unordered_map>
#include <vector>

#include "protocol/rma/memory/neighbour.h"
#include "protocol/rma/rank_map.h"
#include "protocol/rma/service.h"

namespace roceway::protocol::rma {

// What a window needs of the layer above. The calls come from the program's threads, without the
// worker's lock.
class Members {
 public:
  virtual ~Members() = default;
  [[nodiscard]] virtual Peer& peer(int rank) noexcept = 0;
  // Polls the worker once, and whatever else must go on while the program waits.
  virtual void progress() noexcept = 0;
};

// A rank that this one has dealt with in the window.
struct Member {
  Member(int own_rank, PeerQueues& queues, OpenAccesses<InWindow>& window) noexcept
      : rank{own_rank}, backlog{queues, window} {}

  const int rank;
  Backlog backlog;
  Entry entry;                           // From its first signal, or from the first access to it.
  const Neighbour* neighbour = nullptr;  // If its memory is mapped here.

  bool in_group = false;            // Of our MPI_Win_start.
  bool awaits_post = false;         // In that epoch.
  std::uint32_t posts = 0;          // That no epoch has used yet.
  std::uint32_t posts_forgone = 0;  // Still to come, for epochs that ended with no access to it.
  std::uint32_t completions = 0;

  LockMode lock = LockMode::kNone;  // Ours on its memory, from the call that asks for it.
  bool unchecked = false;           // The program has asserted that nobody else wants it.
  bool granted = false;
  std::uint8_t holds = 0;  // Of the locks that this rank keeps: of its memory, and of the window.

  Regions<Region> regions;  // Those of its attached ones that we have asked about.
  std::uint64_t regions_asked = 0;
  std::uint64_t regions_answered = 0;
};

// A rank as unlocked calls see it. A flush waits for each pointer that an access has followed, so
// the mapping is a copy.
struct Target {
  Mapping mapping;
  std::atomic<const Member*> member{nullptr};  // The keeper may be the one that meets it.
};

// Its callers hold the worker's lock, and only once, unless a comment says otherwise.
class Group {
 public:
  Group(Service& own_service, Members& members, int own_rank, int ranks)
      : service{own_service}, rank{own_rank}, size{ranks}, members_{members} {}

  // May let go of the lock for a while, since a peer's address may have to be fetched.
  [[nodiscard]] Member& meet(int other);
  [[nodiscard]] Member& meet(int other, PeerQueues& queues);
  [[nodiscard]] Member* find(int other) const noexcept { return known_.find(other); }
  [[nodiscard]] std::vector<Member*> known() const { return known_.all(); }

  // Notes where its memory is mapped, if it is.
  void link(Member& member) noexcept;

  // For a window with `all_mapped` that the program calls from one thread at a time. No access is
  // ever open there, and only that thread changes the epochs. So an access or a flush may read
  // them without the lock, and use the three calls below.
  void allow_unlocked_calls();
  [[nodiscard]] bool allows_unlocked_calls() const noexcept { return unlocked_targets_ != 0; }
  // Null if such calls are not allowed.
  [[nodiscard]] const Target* find_unlocked(int other) const noexcept {
    return static_cast<unsigned>(other) < unlocked_targets_ ? &targets_[other] : nullptr;
  }
  // Counts a call that does not poll. Once this is true, it stays so until pace() is called.
  [[nodiscard]] bool poll_is_due() noexcept { return --calls_until_poll_ < 0; }

  // These only queue it, as what handles a record must.
  void post(Member& to, WindowControl control) { to.backlog.queues.add(with_sender(control)); }
  void post_after_accesses(Member& to, WindowControl control) {
    service.accesses.send_after(to.backlog, with_sender(control));
  }
  void send(Member& to, const WindowControl& control) {
    post(to, control);
    to.backlog.queues.flush();
  }

  // Lets go of the lock meanwhile.
  void poll() noexcept {
    if (awaited == nullptr) ++service.tests;
    service.lock.unlock();
    members_.progress();
    service.lock.lock();
  }
  void poll_for(const Member& on) noexcept {
    awaited = &on;
    poll();
    awaited = nullptr;
  }
  // For a call that has nothing to wait for, but that a program may spin on. Where all ranks share
  // their memory, what it spins for needs no poll, and a poll would cost ten times the call.
  void poll_in_passing() noexcept { all_mapped ? pace() : poll(); }
  // A program that only ever accesses must still hear of what is complete, and of its peers' needs.
  void pace() noexcept {
    if (poll_is_due()) [[unlikely]] {
      catch_up();
    }
  }
  // The next sweep checks on it, so that its death ends the job and not just its answers.
  void watch(const Member& member) noexcept {
    service.ledger.peers.watch(member.backlog.queues.peer());
  }
  // On the kernel's word, and so only of a rank on this host.
  [[nodiscard]] bool has_died(int other) const;
  // Ends the job. `when` completes "has died".
  [[gnu::cold]] void report_death(int other, const char* when) noexcept;
  template <typename Done>
  void wait(const Member& on, Done done) {
    WaitMeter& meter = service.ledger.wait_meter;
    const WaitMeter::Scope waiting{meter};
    while (!done()) {
      watch(on);
      poll_for(on);
    }
    meter.on_arrival(&on.backlog.queues.peer());
  }

  // Returns when all ranks have called it.
  void barrier();
  [[nodiscard]] bool on_arrived(std::uint32_t round) noexcept;

  Service& service;
  const int rank;
  const int size;
  WindowName name;
  Entry own_entry;
  OpenAccesses<InWindow> open;
  const Member* awaited = nullptr;  // By the program, now.
  bool in_barrier = false;
  std::unordered_map<int, Neighbour> neighbours;  // Of an allocated window, with this rank.
  bool all_mapped = false;  // Every rank has mapped the memory of all. They agree on that.

 private:
  static constexpr int kCallsPerPoll = 256;
  static constexpr int kCallsPerPollInMemory = 1024;  // Some microseconds' worth.

  void catch_up() noexcept;
  [[nodiscard]] WindowControl with_sender(WindowControl control) const noexcept {
    ++service.controls;
    control.name = name;
    control.rank = rank;
    control.window = own_entry.window;
    control.unit = own_entry.unit;
    if (control.what < WindowControl::What::kAskRegion) control.region = own_entry.region;
    return control;
  }

  Members& members_;
  RankMap<Member> known_;
  std::vector<Target> targets_;  // By rank, for unlocked calls.
  unsigned unlocked_targets_ = 0;
  int calls_until_poll_ = kCallsPerPoll;
  std::array<std::uint32_t, 32> arrivals_{};  // For each round. A rank may be one barrier ahead.
};

}  // namespace roceway::protocol::rma
