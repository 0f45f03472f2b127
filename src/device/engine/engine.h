// The device that speaks RoCEv2 through a UDP socket.
#pragma once

#include <functional>
#include <optional>
#include <queue>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/random.h"
#include "base/settings/congestion_control.h"
#include "device/device.h"
#include "device/engine/key_table.h"
#include "device/engine/limits.h"
#include "device/engine/rc/rc_queue_pair.h"
#include "device/engine/rc/room.h"
#include "device/engine/receive_queue.h"
#include "device/engine/ud_queue_pair.h"
#include "device/engine/udp/socket.h"
#include "device/engine/udp/transmitter.h"

namespace roceway::engine {

struct Options {
  CongestionControl congestion = CongestionControl::kAuto;
  // The first PSN of every queue pair, in place of a random one, to test the wrap.
  std::optional<Psn> first_psn{};
  // Whether datagrams may come from NICs, whose IP IDs are unknown and leave a check of 16 bits. A
  // job's paths never join a NIC to an engine.
  bool serves_nics = false;
  Duration wall_offset{};  // As Clock::wall_offset().
  bool scatters = false;   // Whether the engine's user can take Completion::pieces.
};

class Engine final : public device::Device {
 public:
  // Borrows all of its arguments. Several engines may share `keys`.
  Engine(Socket& socket, KeyTable& keys, const Clock& clock, Random& random, Counters& counters,
         const Options& options = {});

  [[nodiscard]] device::Capabilities capabilities() const noexcept override {
    return {.max_message = kMaxMessage, .atomics = true, .datagrams = true};
  }
  [[nodiscard]] device::Domain& domain() noexcept override { return keys_; }
  [[nodiscard]] std::uint16_t port() const noexcept override { return socket_.port(); }
  [[nodiscard]] std::unique_ptr<device::RcQueuePair> create_rc(std::size_t send_depth) override;
  [[nodiscard]] std::unique_ptr<device::UdQueuePair> create_ud(Qkey qkey) override;
  [[nodiscard]] bool post_receive(const device::ReceiveRequest& request) noexcept override;
  [[nodiscard]] std::size_t poll(Instant now,
                                 std::span<device::Completion> completions) noexcept override;
  void add_wakeups(Wakeups& wakeups) noexcept override;

  // Replaces Options::first_psn, for the queue pairs that are created from now on.
  void set_first_psn(Psn psn) noexcept { options_.first_psn = psn; }

  // The rest is for the engine's queue pairs.
  [[nodiscard]] Requester::Resources requester_resources() noexcept {
    return {keys_, completions_, slots_, counters_, options_.congestion, options_.wall_offset};
  }
  [[nodiscard]] Responder::Resources responder_resources() noexcept {
    return {keys_,  receives_, completions_,  bounce_,
            slots_, counters_, reorder_room_, options_.scatters};
  }
  [[nodiscard]] Room& room() noexcept { return room_; }
  [[nodiscard]] Socket& socket() noexcept { return socket_; }
  [[nodiscard]] Transmitter& transmitter() noexcept { return transmitter_; }
  [[nodiscard]] Instant read_clock() noexcept { return now_ = clock_.now(); }
  // The queue pair is to transmit at the next chance.
  void activate(RcQueuePair& queue_pair) noexcept { active_.enlist(queue_pair); }
  void set_timer(Qpn qpn, Instant due) { timers_.emplace(due, qpn); }
  [[nodiscard]] std::optional<Qpn> add_queue_for(UdQueuePair& queue_pair);
  void forget(Qpn qpn) noexcept;

 private:
  using Timer = std::pair<Instant, Qpn>;

  [[nodiscard]] Qpn unused_qpn(std::size_t queue) noexcept;
  void on_arrival(const Arrival& arrival) noexcept;
  // Returns the RC queue pair that has taken the packet, if any.
  [[nodiscard]] RcQueuePair* on_packet(const Arrival& arrival, Stamp arrived, Bytes datagram,
                                       wire::Packet& packet) noexcept;
  void on_datagram(const Arrival& arrival, Bytes datagram, const wire::Packet& packet) noexcept;
  // Whether the datagram is intact, in which case `datagram_icrc_` has its flow.
  [[nodiscard]] bool find_flow(const SocketAddress& source, bool from_nic, Bytes datagram,
                               Psn psn) noexcept;
  [[nodiscard]] RcQueuePair* find(Qpn qpn) noexcept;
  [[nodiscard]] bool intact(wire::Icrc& icrc, Bytes datagram, bool from_engine) noexcept;
  void run_timers() noexcept;
  void transmit(bool with_acks) noexcept;

  Socket& socket_;
  const Clock& clock_;
  Random& random_;
  KeyTable& keys_;
  Counters& counters_;
  Options options_;
  ReceiveQueue receives_;
  Ring<device::Completion> completions_;
  BounceBuffer bounce_;
  SlotPool slots_;
  // What all reorder buffers may still take for packets behind a gap, by charge().
  std::size_t reorder_room_ = std::size_t{16} << 20;
  Room room_{socket_};
  Transmitter transmitter_;
  std::uint16_t port_;
  Instant now_{};
  unsigned polls_while_due_ = 0;
  bool acks_put_off_ = false;
  std::uint16_t likely_ip_id_ = 0;
  wire::Icrc datagram_icrc_;  // The flow of the last datagram.
  std::unordered_map<Qpn, RcQueuePair*> connected_;
  std::pair<Qpn, RcQueuePair*> last_found_{};
  std::unordered_map<Qpn, UdQueuePair*> unconnected_;
  List<RcQueuePair, Active> active_;
  // A queue pair's deadline moves all the time. The queue pair adds a timer only for an earlier
  // deadline, and adds the next when that timer fires.
  std::priority_queue<Timer, std::vector<Timer>, std::greater<>> timers_;
};

}  // namespace roceway::engine
