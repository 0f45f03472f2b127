// A rank's one-sided communication: its windows, and what they share.
#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "diagnosis/rank_state.h"
#include "progress/keeper.h"
#include "protocol/rma/rdma.h"

namespace roceway::protocol::rma {

class Members;
class Window;
struct WindowOptions;

class Service {
 public:
  Service(Keeper& worker_lock, Ledger& worker_ledger, Outbox& outbox) noexcept;
  ~Service();

  // These three take the worker's lock. A window that is never destroyed lives as long as this, and
  // still answers.
  [[nodiscard]] Window& make_window(Members& members, const WindowOptions& options);
  void destroy(Window& window) noexcept;
  void take_tickets(List<Ticket>& finished) noexcept;

  // The rest needs the lock held.
  void on_named(Window& window);
  [[nodiscard]] PeerQueues& queues_to(Peer& peer);
  // Returns false if the record makes no sense.
  [[nodiscard]] bool on_record(Peer& peer, Reader& in);
  // Appends what the program waits for in any window, and the locks that it holds.
  void list_waits(std::vector<diagnosis::Operation>& waits,
                  std::vector<diagnosis::Operation>& locks) const;
  // Before each sweep of the peers.
  void sweep() noexcept;
  void on_datagram(const LocalSocket::Datagram& datagram, const Descriptor& file) noexcept;

  Keeper& lock;
  Ledger& ledger;
  Accesses accesses;
  Rdma rdma{ledger, accesses};
  std::uint64_t controls = 0;  // Sent.
  std::uint64_t tests = 0;     // Polls that wait for no rank's call.

  [[nodiscard]] bool has_windows() const noexcept { return !windows_.empty(); }

 private:
  [[nodiscard]] Window* find(WindowId id) const noexcept;
  [[nodiscard]] bool on_fragment(PeerQueues& queues, Reader& in);

  Outbox& outbox_;
  ByteQueue::Blocks blocks_;
  std::vector<std::unique_ptr<PeerQueues>> queues_;
  std::unordered_map<WindowId, std::unique_ptr<Window>> windows_;
  std::map<WindowName, Window*> named_;
  std::uint32_t windows_made_ = 0;
};

}  // namespace roceway::protocol::rma
