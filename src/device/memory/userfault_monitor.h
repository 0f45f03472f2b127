// Learns from the kernel, through userfaultfd, which pages the process gives up.
#pragma once

#include <array>
#include <atomic>
#include <thread>

#include "base/os/descriptor.h"
#include "device/memory/mappings.h"
#include "device/memory/memory_monitor.h"

namespace roceway::device {

// Memory is registered for write protection and never protected, so no fault comes here or waits.
// Only private anonymous memory is watched: a file or another process can take any other pages away
// without an event. A mapping is watched whole, because registering a part would split it, and the
// program's mremap() of it would then fail.
//
// A thread that gives up watched pages sleeps until the monitor's thread has read the event.
class UserfaultMonitor final : public MemoryMonitor {
 public:
  // Throws Error, which says why this kernel or this process cannot have a monitor, and the remedy.
  UserfaultMonitor();
  ~UserfaultMonitor() override;

  [[nodiscard]] std::optional<Pieces> watch(std::uint64_t start, std::uint64_t end) override;
  [[nodiscard]] bool is_watching(const Pieces& pieces) noexcept override;
  [[nodiscard]] const UnmapLog& log() noexcept override;

  // Neighbours that are watched one after the other never merge, and Linux allows a process 65,530
  // mappings. So a process that has this many gets no more mappings watched.
  static constexpr std::size_t kMostMappings = 16'384;
  static constexpr std::size_t kCountInterval = 1024;

 private:
  enum class State : std::uint8_t { kWatched, kUnwatched, kEventPending };

  // Finding a mapping can cost more than pinning it, so mappings that cannot be watched are
  // remembered. Nothing tells when such a mapping goes, so it is looked up again after some uses.
  struct Refusal {
    Mapping mapping;
    unsigned uses_left = 0;
  };

  void start();
  void stop() noexcept;
  void run() noexcept;
  void read_events() noexcept;
  [[nodiscard]] bool works() noexcept;
  [[nodiscard]] State probe(Piece piece) const noexcept;
  [[nodiscard]] bool enrol(Piece piece) const noexcept;
  [[nodiscard]] bool watch_whole(const Mapping& mapping);
  [[nodiscard]] bool has_room();
  [[nodiscard]] bool was_refused(Piece piece) noexcept;

  Mappings mappings_;
  Descriptor events_;
  Descriptor bell_;
  UnmapLog log_;
  std::atomic<std::uint32_t> reads_{0};  // Odd from before a read until its events are logged.
  std::atomic<bool> stopping_{false};
  std::array<Refusal, 16> refusals_{};
  std::size_t refused_ = 0;
  std::size_t new_mappings_ = 0;
  bool crowded_ = false;
  std::thread thread_;
};

}  // namespace roceway::device
