// A stand-in for libamdhip64.so. It is HIP 6, or HIP 5 if STAND_IN_HIP_5 is set.
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <utility>

#include "gpu/hip_api.h"
#include "test/gpu/stand_in/gpu.h"

using namespace roceway;
using namespace roceway::gpu::hip;
using namespace roceway::stand_in_gpu;

namespace {

constexpr int kBadValue = 1;
constexpr int kHsaNotInitialized = 0x100b;

const bool is_hip_5 = std::getenv("STAND_IN_HIP_5") != nullptr;
thread_local int selected_device = 0;
thread_local std::optional<int> programs_device;  // No test changes its device once it calls MPI.
thread_local int last_error = 0;

// Checks a call that would start a real driver.
void enter() noexcept {
  require(is_started, "only the program starts the driver");
  require(last_error == 0, "no error is left for the program to find");
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
STAND_IN_EXPORT hsa_system_get_info(unsigned /*attribute*/, void* /*value*/) {
  return is_started ? 0 : kHsaNotInitialized;
}

STAND_IN_EXPORT hsa_amd_portable_export_dmabuf(const void* memory, std::size_t /*size*/, int* file,
                                               std::uint64_t* offset) {
  *offset = address_of(memory) % 65536;
  *file = export_memory(address_of(memory) - *offset);
  return 0;
}

STAND_IN_EXPORT hipGetDeviceCount(int* count) {
  is_started = true;
  *count = kDevices;
  return 0;
}

STAND_IN_EXPORT hipDeviceGetName(char* name, int size, int device) {
  std::snprintf(name, size, "Stand-in %d", device);
  return 0;
}

STAND_IN_EXPORT hipRuntimeGetVersion(int* version) {
  enter();
  *version = is_hip_5 ? 50'721'153 : 60'241'134;
  return 0;
}

STAND_IN_EXPORT hipGetLastError() { return std::exchange(last_error, 0); }

STAND_IN_EXPORT hipGetDevice(int* device) {
  enter();
  *device = selected_device;
  return 0;
}

STAND_IN_EXPORT hipSetDevice(int device) {
  enter();
  selected_device = device;
  return 0;
}

STAND_IN_EXPORT hipPointerGetAttributes(PointerAttributes* attributes, const void* address) {
  enter();
  if (!programs_device) programs_device = selected_device;
  require(selected_device == programs_device, "the program keeps the device that it had selected");
  const Kind kind = kind_of(address_of(address));
  const bool is_known = kind != Kind::kHost || is_pinned(address_of(address));
  if (!is_known && is_hip_5) return last_error = kBadValue;
  const unsigned host = is_hip_5 ? 0 : 1;
  const bool is_called_host = kind == Kind::kHost || kind == Kind::kManaged;
  *attributes = {.type = is_known ? host + (is_called_host ? 0 : 1) : 0,
                 .device = is_known ? device_of(kind) : -2,
                 .is_managed = kind == Kind::kManaged ? 1 : 0};
  return 0;
}

STAND_IN_EXPORT hipStreamWaitEvent(Handle stream, Handle event, unsigned /*flags*/) {
  add_wait(stream, event);
  return 0;
}

STAND_IN_EXPORT hipStreamCreateWithFlags(Handle* stream, unsigned flags) {
  require(flags == kNonBlockingStream, "a stream does not wait for all of the default one");
  *stream = make_stream(selected_device);
  return 0;
}

STAND_IN_EXPORT hipEventCreateWithFlags(Handle* event, unsigned /*flags*/) {
  *event = make_event(selected_device);
  return 0;
}

STAND_IN_EXPORT hipEventRecord(Handle event, Handle stream) {
  record(selected_device, event, stream);
  return 0;
}

STAND_IN_EXPORT hipEventSynchronize(Handle event) {
  await(event);
  return 0;
}

STAND_IN_EXPORT hipHostMalloc(void** memory, std::size_t size, unsigned /*flags*/) {
  *memory = allocate_pinned(size);
  return 0;
}

STAND_IN_EXPORT hipDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}

STAND_IN_EXPORT hipMalloc(void** memory, std::size_t size) {
  *memory =
      marked(std::malloc(size), selected_device == 0 ? Kind::kFirstDevice : Kind::kSecondDevice);
  return 0;
}

STAND_IN_EXPORT hipDeviceSynchronize() { return 0; }

STAND_IN_EXPORT hipMemcpy(void* to, const void* from, std::size_t size, unsigned /*direction*/) {
  copy_now({{address_of(from), size}, {address_of(to), size}, size});
  return 0;
}

STAND_IN_EXPORT hipMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from,
                                 std::size_t from_pitch, std::size_t width, std::size_t rows,
                                 unsigned direction, Handle stream) {
  require(direction == kCopyByAddress, "the addresses tell the direction");
  const gpu::Copy copy{{address_of(from), from_pitch}, {address_of(to), to_pitch}, width, rows};
  return last_error = add_copy(selected_device, stream, copy);
}

STAND_IN_EXPORT hipMemcpyAsync(void* to, const void* from, std::size_t size, unsigned direction,
                               Handle stream) {
  return hipMemcpy2DAsync(to, size, from, size, size, 1, direction, stream);
}
// NOLINTEND(readability-identifier-naming)
