// The end-of-job summary. Each rank that was asked for it sends its counters to rank 0.
#pragma once

#include <deque>

#include "protocol/worker.h"
#include "statistics/summary.h"

namespace roceway::mca {

// No rank depends on another's part in the summary, so ranks that differ in the setting do not
// hang. A Summary must outlive the worker, which may still hold its requests.
class Summary {
 public:
  // Sends this rank's counters, or posts rank 0's receives, before the worker starts to close.
  void start(protocol::Worker& worker, protocol::Peer& first_rank);
  // Rank 0 prints the summary, once all ranks have drained.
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
