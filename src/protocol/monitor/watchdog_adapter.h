// Joins a diagnosis::Watchdog to a worker, whose state it reports and whose endpoints it uses.
#pragma once

#include <unordered_map>

#include "diagnosis/watchdog.h"
#include "protocol/worker.h"

namespace roceway::protocol {

// What only the layer above knows of the job. Its functions are called without the worker's lock.
class JobView {
 public:
  virtual ~JobView() = default;
  // The worker address of a rank of this job. It is empty if it cannot be had.
  [[nodiscard]] virtual std::vector<std::byte> worker_address_of(std::uint32_t rank) = 0;
  [[nodiscard]] virtual bool shares_host(std::uint32_t rank) const = 0;
  // Tells the layer above that program() will be called soon.
  virtual void start_observing() = 0;
  [[nodiscard]] virtual Program program() const = 0;
  virtual void complete(diagnosis::RankState& state) = 0;
};

// One thread drives this class. It is neither the program's nor the keeper, since fetching an
// address may take long.
class WatchdogAdapter final : private diagnosis::OwnRank {
 public:
  // `bell` is called, on any thread, when run() is due early.
  WatchdogAdapter(Instant now, Worker& worker, JobView& job, diagnosis::Watchdog::Options options,
                  std::function<void()> bell);
  WatchdogAdapter(const WatchdogAdapter&) = delete;
  WatchdogAdapter& operator=(const WatchdogAdapter&) = delete;
  ~WatchdogAdapter() override { worker_.monitor().listen(nullptr); }

  // ask() and run() are those of diagnosis::Watchdog.
  void ask() noexcept { watchdog_.ask(); }
  [[nodiscard]] Instant run(Instant now);

 private:
  struct Contact {
    Peer* peer = nullptr;
    diagnosis::Process process;
  };

  void send(std::uint32_t rank, std::vector<std::byte> message) override;
  [[nodiscard]] diagnosis::Process process_of(std::uint32_t rank) override;
  [[nodiscard]] diagnosis::Pulse pulse() override;
  [[nodiscard]] diagnosis::RankState state_since(const diagnosis::Pulse& before) override;
  [[nodiscard]] Contact& contact(std::uint32_t rank);

  Worker& worker_;
  JobView& job_;
  std::unordered_map<std::uint32_t, Contact> contacts_;
  MonitorPort::Batch unsent_;  // Collected in one run(), so that they share packets.
  diagnosis::Watchdog watchdog_;
};

}  // namespace roceway::protocol
