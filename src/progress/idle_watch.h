// A thread that sleeps on descriptors that are seldom ready, so that a poll needs no system call to
// know that they are not.
#pragma once

#include <poll.h>

#include <atomic>
#include <span>
#include <thread>

#include "base/os/descriptor.h"

namespace roceway {

class IdleWatch {
 public:
  // Whether the watch's thread would get to run. Under a real-time policy, a thread that polls
  // never gives its processor to another.
  [[nodiscard]] static bool would_run() noexcept;

  // Throws Error.
  IdleWatch();
  IdleWatch(const IdleWatch&) = delete;
  IdleWatch& operator=(const IdleWatch&) = delete;
  ~IdleWatch();

  // The watch is quiet from now until one of the descriptors is ready. Returns false if they cannot
  // be watched.
  [[nodiscard]] bool watch(std::span<const pollfd> descriptors) noexcept;
  [[nodiscard]] bool is_quiet() const noexcept { return quiet_.load(std::memory_order_relaxed); }

 private:
  void run() noexcept;

  Descriptor poller_;
  Descriptor stop_;
  std::atomic<bool> quiet_{false};
  std::thread thread_;
};

}  // namespace roceway
