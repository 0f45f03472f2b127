#include "statistics/publisher.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstdlib>
#include <initializer_list>
#include <new>

#include "base/error.h"
#include "base/os/new_file.h"

namespace roceway::statistics {
namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;

Segment* make_private_segment() {
  void* const memory =
      mmap(nullptr, sizeof(Segment), kReadWrite, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc{};
  return new (memory) Segment{.header = Header::own(), .identity = {}, .counters = {}, .waits = {}};
}

std::string first_variable(std::initializer_list<const char*> names) {
  for (const char* const name : names) {
    if (const char* const value = std::getenv(name)) return value;
  }
  return "";
}

std::uint32_t number_in(std::initializer_list<const char*> variables) {
  return static_cast<std::uint32_t>(std::strtoul(first_variable(variables).c_str(), nullptr, 10));
}

}  // namespace

Publisher::Publisher() : segment_{make_private_segment()} {}

Publisher::~Publisher() { munmap(segment_, sizeof(Segment)); }

void Publisher::publish(std::uint32_t rank, std::uint32_t job_size, Log& log) {
  Identity& identity = segment_->identity;
  const std::string job = first_variable({"PMIX_NAMESPACE"});
  set_text(identity.job, job.empty() ? "pid-" + std::to_string(getpid()) : job);
  set_text(identity.batch_job, first_variable({"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"}));
  set_text(identity.program, program_invocation_short_name);
  set_text(identity.host, host_name());
  identity.rank = rank;
  identity.job_size = job_size;
  identity.pid = getpid();
  identity.start = std::chrono::steady_clock::now();

  // Readers take only a sealed file, which is complete, and cannot shrink under their mapping.
  Descriptor file{memfd_create(kSegmentName, MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  if (file && fchmod(file.get(), S_IRUSR) == 0 && fits_file_limit(sizeof(Segment)) &&
      write(file.get(), segment_, sizeof(Segment)) == sizeof(Segment) &&
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0) {
    if (mmap(segment_, sizeof(Segment), kReadWrite, MAP_SHARED | MAP_FIXED, file.get(), 0) ==
        MAP_FAILED) {
      throw Error{"cannot map the statistics: " + describe_errno() + "; see ulimit -v"};
    }
    file_ = std::move(file);
    return;
  }
  log.warn_job("statistics", host_name() + " cannot share its statistics (" + describe_errno() +
                                 "), so `roceway stat` will not show this job; allow the " +
                                 "memfd_create system call, and see ulimit -f and -n");
}

void Publisher::publish(Log& log) {
  publish(number_in({"PMIX_RANK", "SLURM_PROCID"}),
          number_in({"OMPI_COMM_WORLD_SIZE", "SLURM_NTASKS"}), log);
}

}  // namespace roceway::statistics
