// What the PML's sends and receives have in common as Open MPI requests.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "mca/common/prelude.h"

#include "mca/common/buffer.h"
#include "mca/common/stack.h"
#include "mca/pml/observed_request.h"
#include "mca/pml/progress.h"
#include "mca/pml/thread_order.h"
#include "mca/pml/waiters.h"
#include "ompi/communicator/communicator.h"
#include "ompi/request/request.h"

namespace roceway::mca {

// `Self` is the class that derives from this. Requests are made once and then reused, since
// constructing an Open MPI object takes longer than the rest of a small send.
template <typename Self>
class Request : public ObservedRequest {
 public:
  Request() noexcept {
    ompi_request_t* const base = this;
    OBJ_CONSTRUCT(base, ompi_request_t);
    req_type = OMPI_REQUEST_PML;
    req_start = [](std::size_t count, ompi_request_t** requests) noexcept {
      return start_requests(count, requests);
    };
    req_free = [](ompi_request_t** request) noexcept {
      static_cast<Request*>(std::exchange(*request, MPI_REQUEST_NULL))->free_for_program();
      return int{OMPI_SUCCESS};
    };
    req_cancel = [](ompi_request_t* request, int /*flag*/) noexcept {
      static_cast<Self*>(request)->cancel();
      return int{OMPI_SUCCESS};
    };
  }

  [[nodiscard]] static Self& make(const void* base, std::size_t count, ompi_datatype_t* datatype,
                                  ompi_communicator_t* communicator, bool persistent) {
    Self& request = take_free();
    OMPI_REQUEST_INIT(&request, persistent);
    OBJ_RETAIN(communicator);
    request.req_mpi_object.comm = communicator;
    request.buffer_.assign(base, count, datatype);
    request.holders_.store(1, std::memory_order_relaxed);
    return request;
  }

  // Drops the reference of the program, or that of the worker.
  void release() noexcept {
    if (add(holders_, -1) != 0) return;
    OMPI_REQUEST_FINI(this);
    buffer_.clear();
    OBJ_RELEASE(req_mpi_object.comm);
    const std::unique_lock hold = lock_free_list();
    next_free_ = std::exchange(free_list, static_cast<Self*>(this));
  }

  // Waits as a blocking call does, and returns the request's error code.
  int wait_and_release(ompi_status_public_t* status) noexcept {
    ompi_request_t* const self = this;
    const auto during = Stack::worker().in_call();
    await_requests({&self, 1});
    ompi_request_wait_completion(this);
    after_wait();
    if (status != MPI_STATUS_IGNORE) {
      // MPI sets this field only in calls that give several statuses.
      const int error = status->MPI_ERROR;
      *status = req_status;
      status->MPI_ERROR = error;
    }
    const int result = req_status.MPI_ERROR;
    release();
    return result;
  }

  static void clear_free_list() noexcept {
    while (free_list != nullptr) delete std::exchange(free_list, free_list->next_free_);
  }

 protected:
  [[nodiscard]] Buffer& buffer() noexcept { return buffer_; }

  // The worker holds a reference from here to complete(). The request may be started again, or
  // freed, by a callback or by another thread before complete() has returned, hence a count and not
  // a flag.
  void activate() noexcept {
    add(holders_, 1);
    req_complete = REQUEST_PENDING;
    req_state = OMPI_REQUEST_ACTIVE;
    req_status.MPI_ERROR = OMPI_SUCCESS;
    req_status._cancelled = 0;
  }
  // `at_once` means that the call that started the request is still going on, so that nobody can be
  // waiting.
  void complete(bool at_once) noexcept {
    const bool failed = req_status.MPI_ERROR != OMPI_SUCCESS;
    {
      const Completing completing;
      ompi_request_complete(this, !at_once);
    }
    if (!at_once && opal_using_threads()) wake_waiters(*this, failed);
    release();
  }

  // Changes a count, atomically only if there may be several threads. Returns the new count.
  static int add(std::atomic<int>& count, int change) noexcept {
    if (opal_using_threads()) return count.fetch_add(change) + change;
    const int sum = count.load(std::memory_order_relaxed) + change;
    count.store(sum, std::memory_order_relaxed);
    return sum;
  }

 private:
  // Requests come back only through progress(), which a program that frees them all and never waits
  // would not enter. So one in this many frees of an incomplete request polls.
  static constexpr int kAbandonedPerPoll = 64;

  void free_for_program() noexcept {
    const bool abandoned = !REQUEST_COMPLETE(this);
    release();
    if (abandoned && add(abandoned_since_poll, 1) >= kAbandonedPerPoll) [[unlikely]] {
      abandoned_since_poll = 0;
      progress();
    }
  }
  static std::unique_lock<std::mutex> lock_free_list() noexcept {
    return opal_using_threads() ? std::unique_lock{free_list_mutex}
                                : std::unique_lock<std::mutex>{};
  }
  static Self& take_free() {
    const std::unique_lock hold = lock_free_list();
    return free_list != nullptr ? *std::exchange(free_list, free_list->next_free_) : *new Self;
  }
  static int start_requests(std::size_t count, ompi_request_t** requests) noexcept {
    for (std::size_t i = 0; i < count; ++i) {
      if (const int result = static_cast<Self*>(requests[i])->start(); result != OMPI_SUCCESS) {
        return result;
      }
    }
    return OMPI_SUCCESS;
  }

  static inline std::mutex free_list_mutex;
  static inline Self* free_list = nullptr;
  static inline std::atomic<int> abandoned_since_poll{0};

  Buffer buffer_;
  std::atomic<int> holders_{0};
  Self* next_free_ = nullptr;
};

}  // namespace roceway::mca
