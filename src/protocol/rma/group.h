// The ranks of one window: what is known of each, and how to send it a control message.
#pragma once

#include <atomic>
#include <unordered_map>
#include <vector>

#include "progress/keeper.h"
#include "protocol/rma/activity.h"
#include "protocol/rma/issuer.h"
#include "protocol/rma/member.h"
#include "protocol/rma/rank_map.h"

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

// A rank as unlocked calls see it. A flush waits for each pointer that an access has followed, so
// the mapping is a copy.
struct Target {
  Mapping mapping;
  std::atomic<const Member*> member{nullptr};  // The keeper may set it, by meeting the rank.
};

// Callers of this class hold the worker's lock, and only once, unless a comment says otherwise.
class Group {
 public:
  using Neighbours = std::unordered_map<int, Neighbour>;

  Group(Keeper& lock, Members& members, Issuer& issuer, Accesses& accesses, Activity& activity,
        int rank, int size)
      : lock_{lock},
        members_{members},
        issuer_{issuer},
        accesses_{accesses},
        activity_{activity},
        rank_{rank},
        size_{size} {}

  [[nodiscard]] int rank() const noexcept { return rank_; }
  [[nodiscard]] int size() const noexcept { return size_; }
  // Every control message carries the window's name and this rank's entry.
  [[nodiscard]] const WindowName& name() const noexcept { return name_; }
  void set_name(const WindowName& name) noexcept { name_ = name; }
  [[nodiscard]] const Entry& own_entry() const noexcept { return own_entry_; }
  void set_own_entry(const Entry& entry) noexcept { own_entry_ = entry; }
  // The accesses that are open towards any member.
  [[nodiscard]] const OpenAccesses<InWindow>& open() const noexcept { return open_; }

  // Finds or makes the member. It may let go of the lock for a while, to fetch the rank's address.
  [[nodiscard]] Member& meet(int other);
  // Finds or makes the member whose queues are at hand. It keeps the lock.
  [[nodiscard]] Member& meet(int other, PeerQueues& queues);
  [[nodiscard]] Member* find(int other) const noexcept { return known_.find(other); }
  [[nodiscard]] std::vector<Member*> known() const { return known_.all(); }

  // The post functions only queue the message, as the handler of a record must.
  void post(Member& to, WindowControl control) { to.backlog.queues.add(with_sender(control)); }
  void post_after_accesses(Member& to, WindowControl control) {
    accesses_.send_after(to.backlog, with_sender(control));
  }
  void send(Member& to, const WindowControl& control) {
    post(to, control);
    to.flush();
  }

  // The ranks of an allocated window that are on this host, this rank among them.
  [[nodiscard]] const Neighbours& neighbours() const noexcept { return neighbours_; }
  // Finds or makes the neighbour.
  [[nodiscard]] Neighbour& neighbour(int other) { return neighbours_[other]; }
  // Points each known member to its neighbour, if that is mapped. Later members are linked as they
  // are met.
  void link_neighbours();
  // Whether every rank has mapped the memory of all. The ranks agree on this.
  [[nodiscard]] bool all_mapped() const noexcept { return all_mapped_; }
  // With all memory mapped, no access is ever open. Without `threads`, only the calling thread
  // changes the epochs too. So an access or a flush may then read the epochs without the lock, and
  // use the two calls below and Waiter::poll_is_due().
  void on_all_mapped(bool threads);
  [[nodiscard]] bool allows_unlocked_calls() const noexcept { return unlocked_targets_ != 0; }
  // Null if unlocked calls are not allowed.
  [[nodiscard]] const Target* find_unlocked(int other) const noexcept {
    return static_cast<unsigned>(other) < unlocked_targets_ ? &targets_[other] : nullptr;
  }

 private:
  void link(Member& member) noexcept;
  [[nodiscard]] WindowControl with_sender(WindowControl control) const noexcept {
    activity_.on_move();
    control.name = name_;
    control.rank = rank_;
    control.window = own_entry_.window;
    control.unit = own_entry_.unit;
    if (control.what < WindowControl::What::kAskRegion) control.region = own_entry_.region;
    return control;
  }

  Keeper& lock_;
  Members& members_;
  Issuer& issuer_;
  Accesses& accesses_;
  Activity& activity_;
  const int rank_;
  const int size_;
  WindowName name_;
  Entry own_entry_;
  OpenAccesses<InWindow> open_;
  Neighbours neighbours_;
  bool all_mapped_ = false;
  RankMap<Member> known_;
  std::vector<Target> targets_;  // By rank, for unlocked calls.
  unsigned unlocked_targets_ = 0;
};

}  // namespace roceway::protocol::rma
