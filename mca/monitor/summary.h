// The end-of-job summary. Each rank that was asked for it sends its counters to rank 0.
#pragma once

#include <deque>

#include "protocol/worker.h"
#include "statistics/summary.h"

namespace roceway::mca {

// Nobody depends on another rank's part in it, so ranks that differ in the setting do not hang. It
// must outlive the worker, which may still hold its requests.
class Summary {
 public:
  // Before the worker starts to close.
  void start(protocol::Worker& worker, protocol::Peer& first_rank);
  // Once all ranks have drained.
  void finish(protocol::Worker& worker);

 private:
  template <typename Request>
  struct Message {
    Request request;
    std::vector<std::uint64_t> words;  // The counters, and the times of running and of waiting.
  };

  Message<protocol::Send> own_;
  std::deque<Message<protocol::Receive>> others_;
};

}  // namespace roceway::mca
