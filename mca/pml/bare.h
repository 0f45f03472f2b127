// A blocking call needs no Open MPI request, unless other threads must be let to wait beside it.
#pragma once

#include "mca/common/prelude.h"

#include "mca/common/stack.h"
#include "opal/runtime/opal_progress.h"

namespace roceway::mca {

// Posts a protocol::Send or protocol::Receive, and returns when it has finished.
template <typename Request>
void run_bare(Request& request) noexcept {
  request.blocking = request.bare = true;
  if (Stack::worker().post(request)) return;
  while (request.bare) opal_progress();
}

// For a request that the worker has handed back. Returns whether it was a bare one.
inline bool end_if_bare(protocol::Request& request) noexcept {
  return std::exchange(request.bare, false);
}

}  // namespace roceway::mca
