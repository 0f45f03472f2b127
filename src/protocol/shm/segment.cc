#include "protocol/shm/segment.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <string>

#include "base/os/new_file.h"

namespace roceway::protocol {
namespace {

// A quarter of what Linux allows a process by default, which the program needs too.
constexpr std::size_t kMostMappings = 16'384;
std::atomic<std::size_t> mappings{0};

std::string label(std::uint64_t token) { return "roceway-" + std::to_string(token) + "-shared"; }

}  // namespace

Segment::~Segment() {
  if (memory_.empty()) return;
  munmap(memory_.data(), memory_.size());
  --mappings;
}

bool Segment::allocate(std::size_t size, std::uint64_t token) noexcept {
  if (size == 0) return true;
  // Only private memory is refused at once if there is not that much. A file fails when it is used.
  if (!map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1)) return false;
  if (token == 0 || !fits_file_limit(size)) return true;
  file_ = Descriptor{memfd_create(label(token).c_str(), MFD_CLOEXEC)};
  const MutableBytes fallback = memory_;
  if (file_ && ftruncate(file_.get(), static_cast<off_t>(size)) == 0 &&
      map(size, MAP_SHARED, file_.get())) {
    munmap(fallback.data(), fallback.size());
    name_ = {token, getpid(), file_.get()};
  } else {
    withdraw_name();
  }
  return true;
}

void Segment::attach(const SegmentName& name, std::size_t size) noexcept {
  if (!has_mappings_to_spare()) return;
  const std::string path =
      "/proc/" + std::to_string(name.process) + "/fd/" + std::to_string(name.descriptor);
  // In another container, or on another host of the same name, the numbers mean some other file.
  std::array<char, 128> link{};
  if (readlink(path.c_str(), link.data(), link.size() - 1) < 0 ||
      !std::string_view{link.data()}.starts_with("/memfd:" + label(name.token))) {
    return;
  }
  attach(Descriptor{open(path.c_str(), O_RDWR | O_CLOEXEC)}, size);
}

bool Segment::attach(const Descriptor& file, std::size_t size) noexcept {
  return file && map(size, MAP_SHARED, file.get());
}

bool Segment::has_mappings_to_spare() noexcept { return mappings < kMostMappings; }

bool Segment::map(std::size_t size, int flags, int descriptor) noexcept {
  void* const start = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, descriptor, 0);
  if (start == MAP_FAILED) return false;
  if (memory_.empty()) ++mappings;
  memory_ = {static_cast<std::byte*>(start), size};
  return true;
}

}  // namespace roceway::protocol
