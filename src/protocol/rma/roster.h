// The ranks of one window: what is known of each, how to tell it something, and how to wait for it.
#pragma once

#include <array>
#include <unordered_map>

#include "protocol/rma/neighbour.h"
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
  Member(int own_rank, Circuit& circuit, OpenAccesses<InWindow>& window) noexcept
      : rank{own_rank}, backlog{circuit, window} {}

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

  Regions<Region> regions;  // Those of its attached ones that we have asked about.
  std::uint64_t regions_asked = 0;
  std::uint64_t regions_answered = 0;
};

// Its callers hold the worker's lock, and only once.
class Roster {
 public:
  Roster(Service& own_service, Members& members, int own_rank, int ranks)
      : service{own_service}, rank{own_rank}, size{ranks}, members_{members} {}

  // May let go of the lock for a while, since a peer's address may have to be fetched.
  [[nodiscard]] Member& meet(int other);
  [[nodiscard]] Member& meet(int other, Circuit& circuit);
  [[nodiscard]] Member* find(int other) const noexcept { return known_.find(other); }
  [[nodiscard]] std::vector<Member*> known() const { return known_.all(); }

  // Notes where its memory is mapped, if it is.
  void link(Member& member) const noexcept;

  // These only queue it, as what handles a record must.
  void post(Member& to, Signal signal) { to.backlog.circuit.add(with_sender(signal)); }
  void post_after_accesses(Member& to, Signal signal) {
    service.accesses.signal_after(to.backlog, with_sender(signal));
  }
  void send(Member& to, const Signal& signal) {
    post(to, signal);
    to.backlog.circuit.flush();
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
  void poll_in_passing() noexcept {
    if (!all_mapped || ++calls_since_poll_ % kCallsPerPoll == 0) poll();
  }
  // `on` is watched, so that its death ends the job and not just its answers.
  template <typename Done>
  void wait(const Member& on, Done done) {
    WaitMeter& meter = service.ledger.wait_meter;
    const WaitMeter::Scope waiting{meter};
    while (!done()) {
      service.ledger.peers.await(on.backlog.circuit.peer());
      poll_for(on);
    }
    meter.on_arrival(&on.backlog.circuit.peer());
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
  static constexpr unsigned kCallsPerPoll = 256;

  [[nodiscard]] Signal with_sender(Signal signal) const noexcept {
    ++service.signals;
    signal.name = name;
    signal.rank = rank;
    signal.window = own_entry.window;
    signal.unit = own_entry.unit;
    if (signal.what < Signal::What::kAskRegion) signal.region = own_entry.region;
    return signal;
  }

  Members& members_;
  RankMap<Member> known_;
  unsigned calls_since_poll_ = 0;
  std::array<std::uint32_t, 32> arrivals_{};  // For each round. A rank may be one barrier ahead.
};

}  // namespace roceway::protocol::rma
