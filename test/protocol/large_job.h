// A job of thousands of whole workers on the simulated network. Many workers share a host, each
// takes time for its packets, and only a worker that has something to do is stepped.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <queue>

#include "protocol/worker.h"
#include "test/sim/support.h"

namespace roceway::protocol {

struct LargeJobOptions {
  std::uint32_t ranks = 2;
  std::uint32_t ranks_per_host = 1;
  Settings settings{};
  unsigned rails = 1;
  bool nics = false;
  bool pauses = true;  // Each rank stops for 100 ms in every 400, at a time of its own.
};

// The job's hosts are not tuned: the MTU is 1500, and a socket holds what Linux allows by default.
class LargeJob {
 public:
  struct Process {
    Process(sim::Host& own_host, std::uint32_t own_rank) : host{own_host}, rank{own_rank} {}

    sim::Host& host;
    const std::uint32_t rank;
    Counters counters;
    std::vector<std::string> fatal;
    std::uint64_t packets_sent = 0;             // By the process's engine and its NIC.
    std::chrono::nanoseconds processor_time{};  // Real time spent in the worker.
    std::uint64_t received = 0;                 // Messages.
    std::function<void()> program;              // Runs after each poll.

    std::deque<Send> sends;
    std::deque<std::pair<Receive, sim::Data>> receives;
    std::optional<Worker> worker;  // Empty once the process has ended.

    Duration phase{};  // Shifts the process's pauses.
    Instant busy_until{};
    Instant due = kNever;
  };

  explicit LargeJob(const LargeJobOptions& options);
  ~LargeJob() { net.filter = nullptr; }  // The workers still send as they end.
  LargeJob(const LargeJob&) = delete;
  LargeJob& operator=(const LargeJob&) = delete;

  [[nodiscard]] Process& operator[](std::uint32_t rank) { return processes_.at(rank); }
  [[nodiscard]] std::uint32_t size() const noexcept { return options_.ranks; }

  // A payload depends on its sender, and is checked when it is received.
  void send(std::uint32_t from, std::uint32_t to, std::size_t bytes);
  void receive(std::uint32_t at, std::optional<std::uint32_t> from, std::size_t bytes);
  // The job borrows `series` until the series has finished.
  void post(std::uint32_t at, Series& series);
  [[nodiscard]] Peer& peer(Process& of, std::uint32_t rank);
  // Runs until every request has finished, and returns how long that took. Fails the test if that
  // is over `limit`, or if a rank ends the job.
  Duration finish(Duration limit = 60s);
  // Ends the process, and returns the memory that its worker had.
  std::size_t kill(std::uint32_t rank);
  // Has `process` poll at `when`, at the latest.
  void wake(Process& process, Instant when);

  sim::Network net;
  std::function<bool(const sim::Frame&)> is_lost;

 private:
  using Event = std::pair<Instant, std::uint32_t>;

  [[nodiscard]] Process* owner_of(const SocketAddress& socket);
  [[nodiscard]] Bytes payload_of(std::uint32_t rank, std::size_t bytes) const;
  template <typename Call>
  void in_worker(Process& process, Call call);
  void on_finished(Process& process, Request& request);
  void step(Process& process);
  void step_those_due();

  LargeJobOptions options_;
  sim::Data payloads_;
  std::vector<std::vector<std::byte>> addresses_;
  std::deque<Process> processes_;
  std::map<std::string, std::uint32_t> first_rank_at_;  // By the bytes of an address.
  std::priority_queue<Event, std::vector<Event>, std::greater<>> due_;
  std::deque<Event> arrivals_;
  std::size_t open_ = 0;
  bool ended_ = false;
};

}  // namespace roceway::protocol
