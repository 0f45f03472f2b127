// How `roceway why` puts its question to a rank of its own host, and gets the answer.
//
// The channel is a memfd that the rank holds open, like its statistics. So it has no name and no
// port, and the kernel lets only the same user and root open it.
#pragma once

#include <sys/types.h>

#include <memory>

#include "base/os/descriptor.h"
#include "diagnosis/rank_state.h"

namespace roceway::diagnosis {

struct ChannelHeader;
struct UnmapChannelHeader {
  void operator()(ChannelHeader* header) const noexcept;
};

// The rank's end. Only ring() may be called by a second thread.
class QueryChannel {
 public:
  // If the system refuses a memfd, nobody can ask, and ring() still works. Throws std::bad_alloc.
  QueryChannel();

  void ring() noexcept;
  // Returns at `deadline`, or once there has been a ring or a question since it last returned.
  void wait(Instant deadline) noexcept;
  // Takes a new question, if there is one. It must be answered before the next is taken.
  [[nodiscard]] bool take_question() noexcept;
  void answer(const JobState& job);

 private:
  Descriptor file_;
  std::unique_ptr<ChannelHeader, UnmapChannelHeader> header_;
  std::uint32_t wakeups_seen_ = 0;
  std::uint32_t taken_ = 0;
  bool answering_ = false;
};

// Asks the rank that is process `pid`. Gives nothing if the rank takes no question, and throws
// Error if its answer is of no use. The memfd is trusted with nothing: it may be another user's
// making.
[[nodiscard]] std::optional<JobState> ask_rank(pid_t pid, std::uint32_t job_size);

}  // namespace roceway::diagnosis
