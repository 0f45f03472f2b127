// What the program is blocked on. The worker sees only polls, and they look the same in a wait for
// a message, in a wait for a file, and in MPI_Request_get_status.
#pragma once

#include <atomic>
#include <span>

#include "mca/common/prelude.h"

#include "ompi/request/request.h"
#include "protocol/monitor/state_reader.h"

namespace roceway::mca {

// Lives for as long as a thread waits for some requests.
class Waiting {
 public:
  explicit Waiting(std::span<ompi_request_t* const> requests) noexcept {
    if (opal_using_threads()) [[unlikely]] {
      count_ = &count_for(requests);
      ++*count_;
      return;
    }
    awaited = requests;
    blocker.store(protocol::Blocker::kUnknown, std::memory_order_relaxed);
  }
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting() {
    if (count_ != nullptr) [[unlikely]] {
      --*count_;
    }
    blocker.store(protocol::Blocker::kNone, std::memory_order_relaxed);
  }

  // Looking at the requests would slow each wait. So only the first poll after ask() looks at them.
  static void ask() noexcept { asked = true; }
  static void on_poll() noexcept {
    if (asked.load(std::memory_order_relaxed)) [[unlikely]] {
      examine();
    }
  }
  // Any thread may call this, some time after ask().
  [[nodiscard]] static protocol::Blocker answer() noexcept;

 private:
  [[nodiscard]] static std::atomic<unsigned>& count_for(
      std::span<ompi_request_t* const> requests) noexcept;
  [[gnu::cold, gnu::noinline]] static void examine() noexcept;

  static inline std::atomic<bool> asked{false};
  // `awaited` and `blocker` serve a program with one thread in MPI. `awaited` is valid unless
  // `blocker` is kNone.
  static inline std::span<ompi_request_t* const> awaited;
  static inline std::atomic<protocol::Blocker> blocker{protocol::Blocker::kNone};

  std::atomic<unsigned>* count_ = nullptr;
};

}  // namespace roceway::mca
