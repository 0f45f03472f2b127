#include "statistics/reader.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <tuple>

#include "base/error.h"
#include "base/log.h"
#include "base/os/descriptor.h"
#include "base/os/files.h"
#include "base/text.h"
#include "statistics/segment.h"

namespace roceway::statistics {
namespace {

struct Unmap {
  void operator()(const Segment* segment) const noexcept {
    munmap(const_cast<Segment*>(segment), sizeof(Segment));
  }
};

// The rest of the line of /proc/PID/status that starts with `name`.
std::string status_field(const std::string& status, const std::string& name) {
  const std::size_t line = status.find('\n' + name + ":\t");
  if (line == std::string::npos) return "";
  const std::size_t start = line + name.size() + 3;
  return status.substr(start, status.find('\n', start) - start);
}

std::string user_name(uid_t user) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> space{};
  getpwuid_r(user, &entry, space.data(), space.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(user);
}

std::string describe(const Header& header) {
  std::array<char, 9> fingerprint{};
  std::snprintf(fingerprint.data(), fingerprint.size(), "%08x", header.fingerprint);
  return "Roceway " + printable(text_of(header.release)) + " (statistics version " +
         std::to_string(header.version) + ", counters " + fingerprint.data() + ')';
}

RankSample read_rank(const Segment& segment) {
  RankSample rank;
  rank.rank = segment.identity.rank;
  rank.values = Values{segment.counters};
  rank.time = segment.times.spent(std::chrono::steady_clock::now());
  for (const RailStatus& rail : segment.counters.rails.rows()) {
    rank.rails.push_back({printable(text_of(rail.name)),
                          std::min(rail.provider, RailProvider::kVerbs),
                          std::min(rail.state.load(), RailState::kDown), rail.bytes.value(),
                          rail.failovers.value()});
  }
  // A write takes well under a microsecond, unless the rank was stopped in it.
  for (int attempt = 0; attempt < 100; ++attempt) {
    if (const auto waits = segment.waits.try_read()) {
      rank.waits = *waits;
      rank.waits.quiet = std::max(rank.waits.quiet, 0ns);
      break;
    }
  }
  return rank;
}

JobSample& job_of(const Identity& identity, uid_t owner, Sample& sample) {
  const std::string name = printable(text_of(identity.job));
  const std::string host = printable(text_of(identity.host));
  for (JobSample& job : sample.jobs) {
    if (job.name == name && job.host == host && job.owner == owner) return job;
  }
  return sample.jobs.emplace_back(JobSample{name,
                                            printable(text_of(identity.batch_job)),
                                            printable(text_of(identity.program)),
                                            host,
                                            owner,
                                            printable(user_name(owner)),
                                            identity.job_size,
                                            identity.start,
                                            {}});
}

void read_segment(const Descriptor& file, const std::string& pid, bool containers, Sample& sample) {
  const Header own = Header::own();
  Header header;
  struct stat about {};
  if (pread(file.get(), &header, sizeof header, 0) != sizeof header || header.magic != own.magic ||
      fstat(file.get(), &about) != 0) {
    return;
  }
  if (header.version != own.version || header.fingerprint != own.fingerprint ||
      about.st_size != sizeof(Segment)) {
    sample.refusals.push_back("process " + pid + " (" +
                              printable(read_line("/proc/" + pid + "/comm")) + ") runs " +
                              describe(header) + ", and this is " + describe(own) +
                              "; read it with the roceway command of its own installation");
    return;
  }
  void* const memory = mmap(nullptr, sizeof(Segment), PROT_READ, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) throw Error{"cannot map a rank's statistics: " + describe_errno()};
  const std::unique_ptr<const Segment, Unmap> segment{static_cast<const Segment*>(memory)};
  const Identity identity = segment->identity;
  const std::string status = read_file("/proc/" + pid + "/status");
  // A child of fork() has the descriptor too. The last number is the one that a process sees.
  const std::string pids = '\t' + status_field(status, "NSpid");
  const bool is_child = pids.size() > 1 && !pids.ends_with('\t' + std::to_string(identity.pid));
  if (is_child || (!containers && text_of(identity.host) != host_name())) return;

  RankSample rank = read_rank(*segment);
  rank.id = about.st_ino;
  rank.pid = std::stoi(pid);
  rank.stopped = status_field(status, "State").find("stop") != std::string::npos;
  JobSample& job = job_of(identity, about.st_uid, sample);
  job.start = std::min(job.start, identity.start);
  const auto same = [&rank](const RankSample& known) { return known.id == rank.id; };
  if (std::none_of(job.ranks.begin(), job.ranks.end(), same)) job.ranks.push_back(std::move(rank));
}

}  // namespace

Values JobSample::values() const {
  Values all;
  for (const RankSample& rank : ranks) all += rank.values;
  return all;
}

TimeSpent JobSample::time() const noexcept {
  TimeSpent all;
  for (const RankSample& rank : ranks) all += rank.time;
  return all;
}

// The process may put anything in the descriptor's place at any time, and opening a device or a
// pipe has effects. So the file is held first, and opened once it is known to be a sealed memfd.
Descriptor open_memfd(const std::string& link, const std::string& name, int access) {
  const std::string target = "/memfd:" + name + " (deleted)";
  if (read_link(link) != target) return {};
  const Descriptor held{open(link.c_str(), O_PATH | O_CLOEXEC)};
  const std::string own_link = "/proc/self/fd/" + std::to_string(held.get());
  struct stat status {};
  if (fstat(held.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      read_link(own_link) != target) {
    return {};
  }
  Descriptor file{open(own_link.c_str(), access | O_NONBLOCK | O_CLOEXEC)};
  const int seals = fcntl(file.get(), F_GET_SEALS);
  return seals >= 0 && (seals & F_SEAL_SHRINK) != 0 ? std::move(file) : Descriptor{};
}

Sample take_sample(bool containers) {
  if (read_link("/proc/self").empty()) throw Error{"jobs are found through /proc; mount it"};
  Sample sample;
  sample.time = std::chrono::steady_clock::now();
  for (const std::string& pid : list_folder("/proc")) {
    if (pid.find_first_not_of("0123456789") != std::string::npos) continue;
    const std::string folder = "/proc/" + pid + "/fd/";
    for (const std::string& number : list_folder(folder)) {
      if (const Descriptor file = open_memfd(folder + number, kSegmentName, O_RDONLY)) {
        read_segment(file, pid, containers, sample);
      }
    }
  }
  for (JobSample& job : sample.jobs) {
    std::sort(job.ranks.begin(), job.ranks.end(), [](const auto& a, const auto& b) {
      return std::tie(a.rank, a.id) < std::tie(b.rank, b.id);
    });
  }
  std::sort(sample.jobs.begin(), sample.jobs.end(),
            [](const JobSample& a, const JobSample& b) { return a.start < b.start; });
  return sample;
}

}  // namespace roceway::statistics
