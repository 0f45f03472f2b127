// Counts the observers of a persistent request: the threads that are waiting for it or testing it.
#pragma once

#include <atomic>
#include <thread>

#include "mca/common/prelude.h"

#include "ompi/request/request.h"

namespace roceway::mca {

// MPI_Cancel reopens an eager send that has completed. It must not do so while another thread's
// wait reports that completion, which MPI allows for a persistent request.
class ObservedRequest : public ompi_request_t {
 public:
  ObservedRequest() noexcept : ompi_request_t{} {}

  void enter() noexcept {
    if (observers_.fetch_add(1) >= 0) return;
    while (observers_.load() < 0) std::this_thread::yield();
  }
  void leave() noexcept { --observers_; }

  // Fails if the request has an observer. Otherwise enter() blocks until admit_observers().
  [[nodiscard]] bool try_exclude_observers() noexcept {
    int none = 0;
    return observers_.compare_exchange_strong(none, -kExcluded);
  }
  void admit_observers() noexcept { observers_ += kExcluded; }

 private:
  static constexpr int kExcluded = 1 << 30;

  std::atomic<int> observers_{0};
};

}  // namespace roceway::mca
