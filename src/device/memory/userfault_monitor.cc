#include "device/memory/userfault_monitor.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <span>

#include "base/bytes.h"
#include "base/error.h"

namespace roceway::device {
namespace {

// Each piece of a buffer costs a system call at every use.
constexpr std::size_t kMostPieces = 64;
constexpr unsigned kUsesOfARefusal = 256;

constexpr const char* kKernelTooOld =
    "this kernel's userfaultfd cannot watch memory; that takes Linux 5.13 on x86-64, or 6.10 on "
    "arm64";

Descriptor open_userfaultfd() {
  // Any user may have a userfaultfd that gets no faults from within the kernel.
  Descriptor events{
      static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | UFFD_USER_MODE_ONLY))};
  if (!events && errno == EINVAL) throw Error{kKernelTooOld};
  if (!events) {
    const int error = errno;
    throw Error{"the system call userfaultfd fails: " + describe_errno(error) +
                (error == EMFILE ? "; see ulimit -n"
                                 : "; allow it in the container's seccomp profile, and use a "
                                   "kernel with CONFIG_USERFAULTFD")};
  }
  uffdio_api api{
      UFFD_API, UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP, 0};
  if (ioctl(events.get(), UFFDIO_API, &api) != 0) throw Error{kKernelTooOld};
  return events;
}

}  // namespace

UserfaultMonitor::UserfaultMonitor() : events_{open_userfaultfd()}, bell_{eventfd(0, EFD_CLOEXEC)} {
  if (!bell_) {
    throw Error{"cannot open an event descriptor: " + describe_errno() + "; see ulimit -n"};
  }
  start();
  if (works()) return;
  stop();
  throw Error{kKernelTooOld};
}

// Closing the descriptor is not enough. While a child of fork() has a copy, the kernel would go on
// making munmap() wait for a reader.
UserfaultMonitor::~UserfaultMonitor() {
  mappings_.visit_while([this](const Mapping& mapping) {
    const Piece whole{mapping.start, mapping.end};
    // Enrolling fails for what the program's own userfaultfd has.
    if (mapping.private_anonymous && probe(whole) != State::kUnwatched && enrol(whole)) {
      uffdio_range range{whole.start, whole.end - whole.start};
      ioctl(events_.get(), UFFDIO_UNREGISTER, &range);
    }
    return true;
  });
  while (probe({}) == State::kEventPending) std::this_thread::yield();
  stop();
}

void UserfaultMonitor::start() {
  // A signal handler of the program's could unmap, so the thread must never run one.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::string problem;
  try {
    thread_ = std::thread{[this] { run(); }};
  } catch (const std::system_error& error) {
    problem = "cannot start a thread: " + error.code().message() + "; see ulimit -u";
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!problem.empty()) throw Error{problem};
}

void UserfaultMonitor::stop() noexcept {
  stopping_ = true;
  eventfd_write(bell_.get(), 1);
  thread_.join();
}

// The thread whose event is to be read may hold any lock, such as the allocator's. So this loop
// takes none, does not allocate or unmap, and calls no function that a sanitizer intercepts.
void UserfaultMonitor::run() noexcept {
  pthread_setname_np(pthread_self(), "roceway-unmaps");
  std::array<pollfd, 2> waits{{{events_.get(), POLLIN, 0}, {bell_.get(), POLLIN, 0}}};
  while (!stopping_ && (waits[0].revents & POLLNVAL) == 0) {
    syscall(SYS_ppoll, waits.data(), waits.size(), nullptr, nullptr, 0);
    read_events();
  }
}

void UserfaultMonitor::read_events() noexcept {
  std::array<uffd_msg, 16> events;
  ++reads_;
  const long size = syscall(SYS_read, events_.get(), events.data(), sizeof events);
  const std::size_t count = static_cast<std::size_t>(std::max(size, 0L)) / sizeof(uffd_msg);
  for (const uffd_msg& event : std::span{events}.first(count)) {
    if (event.event == UFFD_EVENT_REMAP) {
      log_.record(event.arg.remap.from, event.arg.remap.len);
      log_.record(event.arg.remap.to, event.arg.remap.len);
    } else {
      log_.record(event.arg.remove.start, event.arg.remove.end - event.arg.remove.start);
    }
  }
  ++reads_;
  reads_.notify_all();
}

// The read wakes the thread that has unmapped, which may get here before its event is logged.
const UnmapLog& UserfaultMonitor::log() noexcept {
  if (const std::uint32_t reads = reads_; reads % 2 != 0) reads_.wait(reads);
  return log_;
}

// Tries all that the monitor relies on. It also takes the thread once round its loop, so that the
// thread has started and bound its symbols before any of the program's memory depends on it.
bool UserfaultMonitor::works() noexcept {
  const auto size = static_cast<std::size_t>(getpagesize());
  void* const page = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return false;
  const Piece piece{address_of(page), address_of(page) + size};
  const bool watched =
      probe(piece) == State::kUnwatched && enrol(piece) && probe(piece) == State::kWatched;
  syscall(SYS_munmap, page, size);
  bool heard = false;
  std::uint64_t seen = 0;
  log().read(seen,
             [&](std::uint64_t start, std::uint64_t /*end*/) { heard = start == piece.start; });
  return watched && heard;
}

// UFFDIO_CONTINUE does nothing to anonymous memory, but the reason for which it is refused says
// what events cannot. An unmap is reported only after it is done, when another thread may already
// have new pages at that address. And shmat() with SHM_REMAP replaces a mapping with no event.
UserfaultMonitor::State UserfaultMonitor::probe(Piece piece) const noexcept {
  uffdio_continue request{{piece.start, piece.end - piece.start}, 0, 0};
  if (ioctl(events_.get(), UFFDIO_CONTINUE, &request) == 0) return State::kUnwatched;
  if (errno == EAGAIN) return State::kEventPending;
  return errno == EINVAL ? State::kWatched : State::kUnwatched;
}

bool UserfaultMonitor::enrol(Piece piece) const noexcept {
  uffdio_register request{{piece.start, piece.end - piece.start}, UFFDIO_REGISTER_MODE_WP, 0};
  return ioctl(events_.get(), UFFDIO_REGISTER, &request) == 0;
}

bool UserfaultMonitor::is_watching(const Pieces& pieces) noexcept {
  return std::ranges::all_of(pieces,
                             [this](Piece piece) { return probe(piece) == State::kWatched; });
}

std::optional<MemoryMonitor::Pieces> UserfaultMonitor::watch(std::uint64_t start,
                                                             std::uint64_t end) {
  const auto within_page = static_cast<std::uint64_t>(getpagesize()) - 1;
  Piece rest{start & ~within_page, (end + within_page) & ~within_page};
  if (was_refused(rest)) return std::nullopt;
  Pieces pieces;
  while (rest.start < rest.end) {
    const auto mapping = mappings_.find(rest.start);
    if (!mapping || pieces.size() == kMostPieces || !watch_whole(*mapping)) return std::nullopt;
    pieces.push_back({rest.start, std::min(rest.end, mapping->end)});
    rest.start = mapping->end;
  }
  return pieces;
}

bool UserfaultMonitor::watch_whole(const Mapping& mapping) {
  if (mapping.private_anonymous) {
    const Piece whole{mapping.start, mapping.end};
    const State before = probe(whole);
    if (before == State::kEventPending) return false;
    // A mapping that seems watched may be the program's own userfaultfd's, and then this fails.
    if ((before == State::kWatched || has_room()) && enrol(whole)) {
      if (before == State::kUnwatched) log_.record(whole.start, whole.end - whole.start);
      return true;
    }
  }
  refusals_[refused_++ % refusals_.size()] = {mapping, kUsesOfARefusal};
  return false;
}

bool UserfaultMonitor::has_room() {
  if (++new_mappings_ % kCountInterval == 0) {
    std::size_t count = 0;
    mappings_.visit_while([&count](const Mapping& /*mapping*/) { return ++count < kMostMappings; });
    crowded_ = count == kMostMappings;
  }
  return !crowded_;
}

bool UserfaultMonitor::was_refused(Piece piece) noexcept {
  for (auto& [mapping, uses_left] : refusals_) {
    if (uses_left != 0 && mapping.start < piece.end && piece.start < mapping.end) {
      --uses_left;
      return true;
    }
  }
  return false;
}

}  // namespace roceway::device
