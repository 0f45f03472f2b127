// A put, get or accumulate, from its call until it is complete at its target.
#pragma once

#include <uct/api/uct.h>

#include <array>
#include <memory>
#include <utility>

#include "base/containers/list.h"
#include "base/containers/pool.h"
#include "base/containers/ring.h"
#include "protocol/rma/records.h"

namespace roceway::protocol::rma {

class PeerQueues;
class Rdma;
struct Backlog;
struct ToTarget;
struct InWindow;

// Owns the memory of an access's operand and result, where the program's own is out of reach. Any
// thread may use and destroy it.
class Staging {
 public:
  virtual ~Staging() = default;
  // The result is complete, and is to go to the program.
  virtual void deliver() noexcept = 0;
};

// A put, get or accumulate as the program asks for it. `target` has as many bytes as the operation
// takes and gives.
struct AccessParams {
  Op op = Op::kNone;
  Element element = Element::kUint8;
  bool atomic = false;  // If false, it is a put, with kReplace, or a get, with kNone.
  Layout target{};      // Its addresses count from the displacement.
  Layout operand{};
  Layout result{};  // Empty unless the access fetches.
  std::unique_ptr<Staging> staging{};

  void end_staging() noexcept {
    if (staging) [[unlikely]] {
      std::exchange(staging, nullptr)->deliver();
    }
  }
};

// Is handed back to the layer above once the program may use the buffers of an access again.
struct LocalCompletion : Link<LocalCompletion> {};

struct Access : AccessParams, uct_completion_t, Link<Access>, Link<ToTarget>, Link<InWindow> {
  // An operand of up to this size is copied, so that the program has it back at once.
  static constexpr std::size_t kLargestCopy = 2 * kLargestElement;

  explicit Access(AccessParams&& params) noexcept
      : AccessParams{std::move(params)}, uct_completion_t{}, fetches{result.size() != 0} {}

  const bool fetches;
  bool borrows = false;  // The access still needs the program's buffers.
  WindowId window{};     // The target's number for the window.
  std::uint64_t serial = 0;
  Backlog* backlog = nullptr;
  LocalCompletion* completion = nullptr;
  std::array<std::byte, kLargestCopy> copy;

  // The rest is used only by Rdma.
  Rdma* rdma = nullptr;
  std::uint64_t posted = 0;  // The bytes that the transport has taken.
  uct_mem_h registration = nullptr;
  uct_rkey_bundle_t key{};
};

// Open accesses, the oldest first. A thread waits for those up to a serial number and not for all,
// or other threads could keep it waiting for ever. Only Accesses writes it.
template <typename Tag>
struct OpenAccesses {
  List<Access, Tag> list;
  std::size_t count = 0;
  std::size_t borrowing = 0;

  [[nodiscard]] bool done_up_to(std::uint64_t serial) const noexcept {
    return list.empty() || list.front()->serial > serial;
  }
};

// What is open towards one target of one window.
struct Backlog : OpenAccesses<ToTarget> {
  struct Owed {
    std::uint64_t serial = 0;
    WindowControl control;
  };

  Backlog(PeerQueues& to_target, OpenAccesses<InWindow>& of_window) noexcept
      : queues{to_target}, window{of_window} {}

  PeerQueues& queues;
  OpenAccesses<InWindow>& window;
  Ring<Owed> owed;  // Each message goes when the accesses up to its serial number are done.
};

// Owns all open accesses of a rank, and keeps the counts of their backlogs and windows in step.
class Accesses {
 public:
  [[nodiscard]] Access& open(AccessParams&& params, Backlog& backlog, LocalCompletion* completion);
  // `access` needs the program's buffers no more.
  void give_back(Access& access) noexcept;
  // `access` is complete at the target, and is destroyed.
  void close(Access& access) noexcept;
  // Sends `control` when all accesses that are open in `backlog` now have been closed.
  void send_after(Backlog& backlog, const WindowControl& control);

  [[nodiscard]] std::uint64_t last_serial() const noexcept { return last_serial_; }

  void hand_back(LocalCompletion& completion) noexcept { completions_.push_back(completion); }
  void take_completions(List<LocalCompletion>& finished) noexcept { finished.append(completions_); }

 private:
  static void send_owed(Backlog& backlog) noexcept;

  List<LocalCompletion> completions_;
  Pool<Access> pool_;
  std::uint64_t last_serial_ = 0;
};

}  // namespace roceway::protocol::rma
