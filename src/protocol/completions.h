// The requests that have finished, until the worker hands them back.
#pragma once

#include "base/containers/list.h"
#include "protocol/request.h"

namespace roceway::protocol {

class Completions {
 public:
  // The program's requests go back to the program, and the parts of a series to their series.
  void finish(Request& request) noexcept {
    request.finished = true;
    (request.series == nullptr ? requests_ : parts_).push_back(request);
  }

  // The program's request that finished last, or null.
  [[nodiscard]] const Request* last_request() const noexcept { return requests_.back(); }
  void take_requests(List<Request>& finished) noexcept { finished.append(requests_); }

  [[nodiscard]] bool has_parts() const noexcept { return !parts_.empty(); }
  [[nodiscard]] Request* take_part() noexcept { return parts_.pop_front(); }

 private:
  List<Request> requests_;
  List<Request> parts_;
};

}  // namespace roceway::protocol
