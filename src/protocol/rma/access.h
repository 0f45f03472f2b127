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

// Holds the memory of an order's operand and result, where the program's own is out of reach. Any
// thread may use and destroy it.
class Staging {
 public:
  virtual ~Staging() = default;
  // The result is complete, and is to go to the program.
  virtual void deliver() noexcept = 0;
};

// What the program asks for. `target` has as many bytes as the operation takes and gives.
struct Order {
  Op op = Op::kNone;
  Element element = Element::kUint8;
  bool atomic = false;  // Else it is a put, with kReplace, or a get, with kNone.
  Layout target{};      // From the displacement.
  Layout operand{};
  Layout result{};  // Empty unless it fetches.
  std::unique_ptr<Staging> staging{};

  void end_staging() noexcept {
    if (staging) [[unlikely]] {
      std::exchange(staging, nullptr)->deliver();
    }
  }
};

// Is handed back once the program's buffers of an access are its own again.
struct Ticket : Link<Ticket> {};

struct Access : Order, uct_completion_t, Link<Access>, Link<ToTarget>, Link<InWindow> {
  // An operand of up to this size is copied, so that the program has it back at once.
  static constexpr std::size_t kLargestCopy = 2 * kLargestElement;

  explicit Access(Order&& params) noexcept
      : Order{std::move(params)}, uct_completion_t{}, fetches{result.size() != 0} {}

  const bool fetches;
  bool borrows = false;  // The program's buffers.
  WindowId window{};     // The target's.
  std::uint64_t serial = 0;
  Backlog* backlog = nullptr;
  Ticket* completion = nullptr;
  std::array<std::byte, kLargestCopy> copy;

  // For RDMA.
  Rdma* rdma = nullptr;
  std::uint64_t posted = 0;  // Bytes.
  uct_mem_h registration = nullptr;
  uct_rkey_bundle_t key{};
};

// Open accesses, the oldest first. A thread waits for those up to a serial number and not for all,
// or other threads could keep it waiting for ever.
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
  Ring<Owed> owed;  // Each goes when the accesses up to its serial number are done.
};

// Keeps the books on all accesses of a rank.
class Accesses {
 public:
  [[nodiscard]] Access& open(Order&& params, Backlog& backlog, Ticket* completion);
  // It needs the program's buffers no more.
  void give_back(Access& access) noexcept;
  // It is complete at the target.
  void close(Access& access) noexcept;
  // Sends `signal` when all that is open in `backlog` now has been closed.
  void send_after(Backlog& backlog, const WindowControl& control);

  [[nodiscard]] std::uint64_t last_serial() const noexcept { return last_serial_; }

  void hand_back(Ticket& completion) noexcept { completions_.push_back(completion); }
  void take_tickets(List<Ticket>& finished) noexcept { finished.append(completions_); }

 private:
  static void send_owed(Backlog& backlog) noexcept;

  List<Ticket> completions_;
  Pool<Access> pool_;
  std::uint64_t last_serial_ = 0;
};

}  // namespace roceway::protocol::rma
