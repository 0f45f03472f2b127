#include "test/gpu/stand_in/gpu.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>

namespace roceway::stand_in_gpu {
namespace {

struct Stream {
  int device = 0;
  std::deque<gpu::Copy> open;
  std::uint64_t made = 0;
};

struct Event {
  int device = 0;
  Stream* stream = nullptr;
  std::uint64_t after = 0;  // So many of its copies.
};

struct State {
  std::mutex mutex;
  std::deque<Stream> streams;
  std::deque<Event> events;
  std::map<std::uint64_t, std::size_t, std::greater<>> pinned;
};

State& state() {
  static auto* const instance = new State;
  return *instance;
}

}  // namespace

void require(bool holds, const char* what) noexcept {
  if (holds) return;
  std::fprintf(stderr, "stand-in GPU: it is not so that %s\n", what);
  std::abort();
}

void* allocate_pinned(std::size_t size) noexcept {
  void* const memory = std::malloc(size);
  std::memset(memory, 0xdb, size);
  const std::lock_guard hold{state().mutex};
  state().pinned[address_of(memory)] = size;
  return memory;
}

bool is_pinned(std::uint64_t address) noexcept {
  const std::lock_guard hold{state().mutex};
  const auto found = state().pinned.lower_bound(address);
  return found != state().pinned.end() && address - found->first < found->second;
}

void* make_stream(int device) {
  const std::lock_guard hold{state().mutex};
  return &state().streams.emplace_back(Stream{device, {}, 0});
}

void* make_event(int device) {
  const std::lock_guard hold{state().mutex};
  return &state().events.emplace_back(Event{device});
}

bool add_copy(int device, void* stream, const gpu::Copy& copy) {
  const bool to_host = kind_of(copy.to.address) == Kind::kHost;
  const auto& [host, other] =
      to_host ? std::pair{copy.to, copy.from} : std::pair{copy.from, copy.to};
  require(is_pinned(host.address) && is_pinned(host.address + copy.width * copy.rows - 1),
          "an asynchronous copy uses pinned memory");
  require(kind_of(other.address) != Kind::kHost, "the driver copies only for a GPU");
  require(device_of(kind_of(other.address)) == device, "the memory's device is the current one");
  require(copy.from.pitch >= copy.width && copy.to.pitch >= copy.width, "rows do not overlap");
  if (copies_left == 0) return false;
  if (copies_left > 0) --copies_left;
  const std::lock_guard hold{state().mutex};
  require(static_cast<Stream*>(stream)->device == device, "the stream is the current device's");
  static_cast<Stream*>(stream)->open.push_back(copy);
  return true;
}

void record(int device, void* event, void* stream) {
  const std::lock_guard hold{state().mutex};
  Event& mark = *static_cast<Event*>(event);
  mark.stream = static_cast<Stream*>(stream);
  require(mark.device == device && mark.stream->device == device,
          "the event is the stream's device's");
  mark.after = mark.stream->made + mark.stream->open.size();
}

void await(void* event) {
  const std::lock_guard hold{state().mutex};
  const Event& mark = *static_cast<Event*>(event);
  require(mark.stream != nullptr, "an event is recorded before it is waited for");
  for (Stream& stream = *mark.stream; stream.made < mark.after; ++stream.made) {
    copy_now(stream.open.front());
    stream.open.pop_front();
  }
}

void copy_now(const gpu::Copy& copy) noexcept {
  for (std::size_t row = 0; row < copy.rows; ++row) {
    std::memcpy(reinterpret_cast<void*>(unmarked(copy.to.address) + row * copy.to.pitch),
                reinterpret_cast<void*>(unmarked(copy.from.address) + row * copy.from.pitch),
                copy.width);
  }
}

int export_memory(std::uint64_t address) noexcept {
  const int file = memfd_create("stand-in dma-buf", MFD_CLOEXEC);
  address = unmarked(address);
  require(write(file, &address, sizeof address) == sizeof address, "a file can be made");
  return file;
}

}  // namespace roceway::stand_in_gpu

// For tests. The next `count` copies succeed, and all later ones fail.
STAND_IN_EXPORT stand_in_fail_after(long count) {
  roceway::stand_in_gpu::copies_left = count;
  return 0;
}
