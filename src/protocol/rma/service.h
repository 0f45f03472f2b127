// A rank's one-sided communication: it owns the windows and what they share, and hands each
// one-sided record to its window.
#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "diagnosis/rank_state.h"
#include "endpoint/environment.h"
#include "progress/keeper.h"
#include "protocol/monitor/wait_meter.h"
#include "protocol/rma/activity.h"
#include "protocol/rma/issuer.h"

namespace roceway::protocol::rma {

class Members;
class Window;
struct WindowOptions;

class Service {
 public:
  // `traffic` is null unless a report is wanted.
  Service(const endpoint::Environment& environment, Keeper& lock, Ifaces& ifaces, Peers& peers,
          Outbox& outbox, WaitMeter& wait_meter, TrafficLog* traffic) noexcept;
  ~Service();

  // The three calls below take the worker's lock. A window that is never destroyed lives as long as
  // the service, and still answers its peers.
  [[nodiscard]] Window& make_window(Members& members, const WindowOptions& options);
  void destroy(Window& window) noexcept;
  void take_completions(List<LocalCompletion>& finished) noexcept;

  // The callers of all other functions hold the worker's lock.
  // From now on, control messages with the window's name go to it.
  void on_named(Window& window);
  // Returns false if the record is malformed or unexpected.
  [[nodiscard]] bool on_record(Peer& peer, Reader& in);
  void on_datagram(const LocalSocket::Datagram& datagram, const Descriptor& file) noexcept;

  // Advances the accesses that go by RDMA. Returns the number of events.
  unsigned progress() noexcept { return rdma_.progress(); }
  [[nodiscard]] bool needs_polling() const noexcept { return rdma_.needs_polling(); }
  [[nodiscard]] bool idle() const noexcept { return rdma_.idle(); }
  [[nodiscard]] bool has_windows() const noexcept { return !windows_.empty(); }
  // To be called before each sweep of the peers, which then checks on the holders of locks.
  void sweep() noexcept;

  // For the diagnosis of hangs. moves() leaves out the accesses to mapped memory.
  [[nodiscard]] std::uint64_t moves() const noexcept {
    return accesses_.last_serial() + activity_.moves();
  }
  [[nodiscard]] std::uint64_t tests() const noexcept { return activity_.tests(); }
  // Appends what the program waits for in any window, and the locks that it holds.
  void list_waits(std::vector<diagnosis::Operation>& waits,
                  std::vector<diagnosis::Operation>& locks) const;

 private:
  [[nodiscard]] Window* find(WindowId id) const noexcept;
  [[nodiscard]] bool on_fragment(PeerQueues& queues, Reader& in);

  Keeper& lock_;
  fabric::Host& host_;
  Counters& counters_;
  Ifaces& ifaces_;
  Peers& peers_;
  WaitMeter& wait_meter_;
  TrafficLog* const traffic_;
  Activity activity_;
  Accesses accesses_;
  Rdma rdma_;
  Issuer issuer_;
  std::unordered_map<WindowId, std::unique_ptr<Window>> windows_;
  std::map<WindowName, Window*> named_;
  std::uint32_t windows_made_ = 0;
};

}  // namespace roceway::protocol::rma
