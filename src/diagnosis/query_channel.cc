#include "diagnosis/query_channel.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <new>
#include <thread>

#include "base/error.h"
#include "base/os/files.h"
#include "base/os/new_file.h"
#include "statistics/reader.h"

namespace roceway::diagnosis {

// Questions are numbered. The answer to the last question follows the header in the file.
struct ChannelHeader {
  std::atomic<std::uint32_t> version;
  std::atomic<std::uint32_t> wakeups;  // A futex.
  std::atomic<std::uint32_t> asked;
  std::atomic<std::uint32_t> taken;
  std::atomic<std::uint32_t> answered;
  std::atomic<std::uint64_t> answer_size;
};

namespace {

constexpr const char* kChannelName = "roceway-questions";
// Any change to the header or to RankState takes a new version.
constexpr std::uint32_t kChannelVersion = 1;
constexpr std::size_t kAnswerOffset = sizeof(ChannelHeader);
constexpr std::size_t kLargestAnswer = std::size_t{1} << 30;
// A rank that has not taken a question by then is given up, so that another can be asked.
constexpr Duration kLongestUntilTaken = 5s;
// Bounds the wait for the inquiry of the whole job, and for another asker's turn to end.
constexpr Duration kLongestUntilAnswered = 60s;
// How often the asker reads the header.
constexpr Duration kPollInterval = 10ms;

// Maps the header of `file`, or private memory if there is no file. Returns null on failure.
std::unique_ptr<ChannelHeader, UnmapChannelHeader> map_header(const Descriptor& file) noexcept {
  void* const memory = mmap(nullptr, sizeof(ChannelHeader), PROT_READ | PROT_WRITE,
                            file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, file.get(), 0);
  return std::unique_ptr<ChannelHeader, UnmapChannelHeader>{
      memory != MAP_FAILED ? static_cast<ChannelHeader*>(memory) : nullptr};
}

Descriptor make_channel_file() noexcept {
  if (!fits_file_limit(kAnswerOffset)) return {};
  Descriptor file{memfd_create(kChannelName, MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  const bool ready = file && fchmod(file.get(), S_IRUSR | S_IWUSR) == 0 &&
                     ftruncate(file.get(), kAnswerOffset) == 0 &&
                     fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) == 0;
  return ready ? std::move(file) : Descriptor{};
}

void wake(ChannelHeader& header) noexcept {
  ++header.wakeups;
  syscall(SYS_futex, &header.wakeups, FUTEX_WAKE, 1, nullptr, nullptr, 0);
}

Descriptor open_channel_of(pid_t pid) {
  const std::string folder = "/proc/" + std::to_string(pid) + "/fd/";
  for (const std::string& number : list_folder(folder)) {
    Descriptor file = statistics::open_memfd(folder + number, kChannelName, O_RDWR);
    struct stat about {};
    if (file && fstat(file.get(), &about) == 0 && about.st_size >= off_t{kAnswerOffset})
      return file;
  }
  return {};
}

template <typename Test>
bool poll_until(Duration limit, Test test) {
  const Instant deadline = std::chrono::steady_clock::now() + limit;
  while (!test()) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(kPollInterval);
  }
  return true;
}

}  // namespace

void UnmapChannelHeader::operator()(ChannelHeader* header) const noexcept {
  munmap(header, sizeof *header);
}

QueryChannel::QueryChannel() : file_{make_channel_file()}, header_{map_header(file_)} {
  if (!header_) throw std::bad_alloc{};
  header_->version = kChannelVersion;
}

void QueryChannel::ring() noexcept { wake(*header_); }

void QueryChannel::wait(Instant deadline) noexcept {
  const timespec until = to_timespec(deadline.time_since_epoch());
  syscall(SYS_futex, &header_->wakeups, FUTEX_WAIT_BITSET, wakeups_seen_,
          deadline != kNever ? &until : nullptr, nullptr, FUTEX_BITSET_MATCH_ANY);
  wakeups_seen_ = header_->wakeups;
}

bool QueryChannel::take_question() noexcept {
  if (answering_ || header_->asked == taken_) return false;
  header_->taken = taken_ = header_->asked;
  answering_ = true;
  return true;
}

// The caller is a background thread, which has SIGXFSZ blocked.
void QueryChannel::answer(const JobState& job) {
  const std::vector<std::byte> bytes = encode(job);
  const ssize_t written = pwrite(file_.get(), bytes.data(), bytes.size(), kAnswerOffset);
  header_->answer_size = std::max<ssize_t>(written, 0);
  header_->answered = taken_;
  answering_ = false;
  ring();  // Another question may have come meanwhile.
}

std::optional<JobState> ask_rank(pid_t pid, std::uint32_t job_size) {
  const Descriptor file = open_channel_of(pid);
  const auto header = file ? map_header(file) : nullptr;
  if (!header || header->version == 0) return std::nullopt;
  const std::string who = "process " + std::to_string(pid);
  if (header->version != kChannelVersion) {
    throw Error{who + " runs another Roceway; ask with the roceway command of its installation"};
  }
  // The lock keeps a second asker's answer from overwriting ours.
  if (!poll_until(kLongestUntilAnswered,
                  [&] { return flock(file.get(), LOCK_EX | LOCK_NB) == 0; })) {
    return std::nullopt;
  }
  const std::uint32_t question = ++header->asked;
  wake(*header);
  const std::string program = "/proc/" + std::to_string(pid) + "/exe";
  const auto is_answered = [&] { return header->answered == question; };
  if (!poll_until(kLongestUntilTaken, [&] { return header->taken == question; }))
    return std::nullopt;
  poll_until(kLongestUntilAnswered, [&] { return is_answered() || read_link(program).empty(); });
  if (!is_answered()) return std::nullopt;

  std::vector<std::byte> bytes(std::min<std::size_t>(header->answer_size, kLargestAnswer));
  const ssize_t size = pread(file.get(), bytes.data(), bytes.size(), kAnswerOffset);
  fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, kAnswerOffset, size);
  std::optional<JobState> job =
      decode_job(Bytes{bytes}.first(std::max<ssize_t>(size, 0)), job_size);
  if (!job) throw Error{"the answer of " + who + " is cut short; see the job's ulimit -f"};
  return job;
}

}  // namespace roceway::diagnosis
