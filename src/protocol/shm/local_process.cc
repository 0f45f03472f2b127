#include "protocol/shm/local_process.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string>

#include "base/os/files.h"

namespace roceway::protocol {
namespace {

// The low bits of field 22 of /proc/PID/stat, or 0 if that cannot be read.
std::uint32_t start_time_of(std::int32_t pid) {
  const std::string fields = read_file("/proc/" + std::to_string(pid) + "/stat");
  // Field 2 is the program's name in parentheses, which may hold spaces and parentheses itself.
  std::size_t at = fields.rfind(')');
  for (int field = 2; field < 22 && at != std::string::npos; ++field) at = fields.find(' ', at + 1);
  if (at == std::string::npos) return 0;
  return static_cast<std::uint32_t>(std::strtoull(&fields[at], nullptr, 10));
}

}  // namespace

ProcessId ProcessId::own() {
  struct stat about {};
  const bool known =
      stat("/proc/self/ns/pid", &about) == 0 && read_link("/proc/self") == std::to_string(getpid());
  return {getpid(), known ? static_cast<std::uint32_t>(about.st_ino) : 0};
}

LocalProcess::LocalProcess(std::int32_t pid) : pid_{pid}, start_time_{start_time_of(pid)} {}

bool LocalProcess::has_ended() const {
  if (kill(pid_, 0) != 0 && errno == ESRCH) return true;
  const std::uint32_t start_time = start_time_ != 0 ? start_time_of(pid_) : 0;
  return start_time != 0 && start_time != start_time_;
}

bool LocalProcess::may_inspect() const {
  return !read_link("/proc/" + std::to_string(pid_) + "/ns/pid").empty();
}

}  // namespace roceway::protocol
