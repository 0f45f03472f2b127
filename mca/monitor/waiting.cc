#include "mca/monitor/waiting.h"

#include <unwind.h>

#include <algorithm>

#include "ompi/communicator/communicator.h"

namespace roceway::mca {
namespace {

using protocol::Blocker;

std::atomic<unsigned> threads_on_messages{0};
std::atomic<unsigned> threads_on_other{0};
std::atomic<bool> makes_communicator{false};  // As of the last examine().

Blocker blocker_among(std::span<ompi_request_t* const> requests) noexcept {
  const auto is_other = [](const ompi_request_t* request) {
    return request->req_type != OMPI_REQUEST_PML && request->req_type != OMPI_REQUEST_COLL &&
           request->req_type != OMPI_REQUEST_COMM &&
           __atomic_load_n(&request->req_complete, __ATOMIC_RELAXED) != REQUEST_COMPLETED;
  };
  return std::ranges::any_of(requests, is_other) ? Blocker::kOther : Blocker::kMessages;
}

// Open MPI waits for the ranks to agree on a communicator in a loop of its own. Only the call stack
// tells that loop from a program that looks at a nonblocking collective between bits of work.
bool is_called_for_communicator() noexcept {
  struct Search {
    int frames_left = 8;
    bool found = false;
  } search;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* argument) {
        auto& [frames_left, found] = *static_cast<Search*>(argument);
        const _Unwind_Ptr function = _Unwind_GetRegionStart(frame);
        found = function == reinterpret_cast<_Unwind_Ptr>(&ompi_comm_nextcid) ||
                function == reinterpret_cast<_Unwind_Ptr>(&ompi_comm_activate);
        return found || --frames_left == 0 ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &search);
  return search.found;
}

}  // namespace

std::atomic<unsigned>& Waiting::count_for(std::span<ompi_request_t* const> requests) noexcept {
  return blocker_among(requests) == Blocker::kOther ? threads_on_other : threads_on_messages;
}

void Waiting::examine() noexcept {
  asked = false;
  const bool waits = blocker != Blocker::kNone;
  if (waits) blocker = blocker_among(awaited);
  makes_communicator = !waits && is_called_for_communicator();
}

Blocker Waiting::answer() noexcept {
  if (threads_on_other != 0) return Blocker::kOther;
  if (const Blocker known = blocker; known != Blocker::kNone) return known;
  return threads_on_messages != 0 || makes_communicator ? Blocker::kMessages : Blocker::kNone;
}

}  // namespace roceway::mca
