#include "test/gpu/stand_in/gpu.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <variant>

namespace roceway::stand_in_gpu {
namespace {

constexpr int kInvalidRange = 1;
constexpr int kFault = 700;

struct Stream;

struct Event {
  int device = 0;
  Stream* stream = nullptr;
  std::uint64_t after = 0;  // The event occurs after this much of the stream's work.
};

struct Endless {};

struct Stream {
  int device = 0;
  std::deque<std::variant<gpu::Copy, Event, Endless>> open{};
  std::uint64_t done = 0;
};

std::atomic<long> copies_left{-1};
std::atomic<std::uint64_t> allocation_end{0};

struct State {
  std::mutex mutex;
  std::deque<Stream> streams{Stream{0}, Stream{1}};  // The default streams come first.
  std::deque<Event> events;
  std::map<std::uint64_t, std::size_t, std::greater<>> pinned;
};

State& state() {
  static auto* const instance = new State;
  return *instance;
}

Stream& stream_of(int device, void* handle) noexcept {
  Stream& stream = handle != nullptr ? *static_cast<Stream*>(handle) : state().streams[device];
  require(stream.device == device, "the stream is the current device's");
  return stream;
}

void run_until(const Event& event) {
  require(event.stream != nullptr, "an event is recorded before it is waited for");
  for (Stream& stream = *event.stream; stream.done < event.after; ++stream.done) {
    const auto& work = stream.open.front();
    require(!std::holds_alternative<Endless>(work),
            "nothing waits for a kernel that came after the call");
    const auto* const copy = std::get_if<gpu::Copy>(&work);
    if (copy != nullptr) {
      copy_now(*copy);
    } else {
      run_until(std::get<Event>(work));
    }
    stream.open.pop_front();
  }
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
  return &state().streams.emplace_back(Stream{device});
}

void* make_event(int device) {
  const std::lock_guard hold{state().mutex};
  return &state().events.emplace_back(Event{device});
}

int add_copy(int device, void* stream, const gpu::Copy& copy) {
  const bool to_host = kind_of(copy.to.address) == Kind::kHost;
  const auto& [host, other] =
      to_host ? std::pair{copy.to, copy.from} : std::pair{copy.from, copy.to};
  require(is_pinned(host.address) && is_pinned(host.address + copy.width * copy.rows - 1),
          "an asynchronous copy uses pinned memory");
  require(kind_of(other.address) != Kind::kHost, "the driver copies only for a GPU");
  require(device_of(kind_of(other.address)) == device, "the memory's device is the current one");
  require(copy.from.pitch >= copy.width && copy.to.pitch >= copy.width, "rows do not overlap");
  const std::uint64_t start = unmarked(other.address);
  if (start < allocation_end && allocation_end < start + (copy.rows - 1) * other.pitch + copy.width)
    return kInvalidRange;
  if (copies_left == 0) return kFault;
  if (copies_left > 0) --copies_left;
  const std::lock_guard hold{state().mutex};
  stream_of(device, stream).open.emplace_back(copy);
  return 0;
}

void record(int device, void* event, void* stream) {
  const std::lock_guard hold{state().mutex};
  Event& mark = *static_cast<Event*>(event);
  require(mark.device == device, "the event is the current device's");
  mark.stream = &stream_of(device, stream);
  mark.after = mark.stream->done + mark.stream->open.size();
}

void add_wait(void* stream, void* event) {
  const std::lock_guard hold{state().mutex};
  static_cast<Stream*>(stream)->open.emplace_back(*static_cast<Event*>(event));
}

void await(void* event) {
  const std::lock_guard hold{state().mutex};
  run_until(*static_cast<Event*>(event));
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

// The functions from here on are for the tests themselves. The next `count` copies succeed, and all
// later ones fail.
STAND_IN_EXPORT stand_in_fail_after(long count) {
  copies_left = count;
  return 0;
}

// A copy that reaches over this address is refused.
STAND_IN_EXPORT stand_in_end_allocation(void* address) {
  allocation_end = address_of(address);
  return 0;
}

// A kernel in the first device's default stream copies between two places of the host's.
STAND_IN_EXPORT stand_in_launch_copy(void* to, void* from, std::size_t size) {
  const std::lock_guard hold{state().mutex};
  stream_of(0, nullptr)
      .open.emplace_back(gpu::Copy{{address_of(from), size}, {address_of(to), size}, size});
  return 0;
}

// Launches a kernel that never ends in the first device's default stream.
STAND_IN_EXPORT stand_in_launch_endless() {
  const std::lock_guard hold{state().mutex};
  stream_of(0, nullptr).open.emplace_back(Endless{});
  return 0;
}

}  // namespace roceway::stand_in_gpu
