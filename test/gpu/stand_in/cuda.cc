// A stand-in for libcuda.so.1.
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "gpu/cuda_api.h"
#include "test/gpu/stand_in/gpu.h"

using namespace roceway;
using namespace roceway::gpu::cuda;
using namespace roceway::stand_in_gpu;

namespace {

constexpr int kInvalidValue = 1;
constexpr int kNotInitialized = 3;

std::array contexts{0, 1};  // A context is the number of its device.
thread_local std::vector<Handle> context_stack;

int current_device() noexcept {
  require(!context_stack.empty(), "the thread has a current context");
  return *static_cast<int*>(context_stack.back());
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
STAND_IN_EXPORT cuInit(unsigned /*flags*/) {
  is_started = true;
  return 0;
}

STAND_IN_EXPORT cuDriverGetVersion(int* version) {
  *version = 12'040;
  return 0;
}

STAND_IN_EXPORT cuDeviceGetCount(int* count) {
  *count = kDevices;
  return is_started ? 0 : kNotInitialized;
}

STAND_IN_EXPORT cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return ordinal >= 0 && ordinal < kDevices ? 0 : kInvalidValue;
}

STAND_IN_EXPORT cuDeviceGetName(char* name, int size, int device) {
  std::snprintf(name, size, "Stand-in %d", device);
  return 0;
}

STAND_IN_EXPORT cuDevicePrimaryCtxRetain(Handle* context, int device) {
  *context = &contexts.at(device);
  return 0;
}

STAND_IN_EXPORT cuCtxPushCurrent_v2(Handle context) {
  require(context != nullptr && context_stack.size() < 2, "a context that is pushed gets popped");
  context_stack.push_back(context);
  return 0;
}

STAND_IN_EXPORT cuCtxPopCurrent_v2(Handle* context) {
  require(!context_stack.empty(), "a context that is popped was pushed");
  *context = context_stack.back();
  context_stack.pop_back();
  return 0;
}

STAND_IN_EXPORT cuPointerGetAttributes(unsigned count, Attribute* attributes, void** values,
                                       Address address) {
  if (!is_started) return kNotInitialized;
  const Kind kind = kind_of(address);
  const bool is_known = kind != Kind::kHost || is_pinned(address);
  const bool is_called_host = kind == Kind::kHost || kind == Kind::kPooled;
  const MemoryType type = is_called_host ? MemoryType::kHost : MemoryType::kDevice;
  for (unsigned i = 0; i < count; ++i) {
    switch (attributes[i]) {
      case Attribute::kContext:
        *static_cast<Handle*>(values[i]) =
            is_known && kind != Kind::kPooled ? &contexts.at(device_of(kind)) : nullptr;
        break;
      case Attribute::kMemoryType:
        *static_cast<MemoryType*>(values[i]) = is_known ? type : MemoryType::kUnknown;
        break;
      case Attribute::kIsManaged:
        *static_cast<unsigned*>(values[i]) = kind == Kind::kManaged ? 1 : 0;
        break;
      case Attribute::kDeviceOrdinal:
        *static_cast<int*>(values[i]) = is_known ? device_of(kind) : -2;
        break;
    }
  }
  return 0;
}

STAND_IN_EXPORT cuStreamWaitEvent(Handle stream, Handle event, unsigned /*flags*/) {
  add_wait(stream, event);
  return 0;
}

STAND_IN_EXPORT cuStreamCreate(Handle* stream, unsigned flags) {
  require(flags == kNonBlockingStream, "a stream does not wait for all of the default one");
  *stream = make_stream(current_device());
  return 0;
}

STAND_IN_EXPORT cuEventCreate(Handle* event, unsigned /*flags*/) {
  *event = make_event(current_device());
  return 0;
}

STAND_IN_EXPORT cuEventRecord(Handle event, Handle stream) {
  record(current_device(), event, stream);
  return 0;
}

STAND_IN_EXPORT cuEventSynchronize(Handle event) {
  await(event);
  return 0;
}

STAND_IN_EXPORT cuMemHostAlloc(void** memory, std::size_t size, unsigned /*flags*/) {
  current_device();
  *memory = allocate_pinned(size);
  return 0;
}

STAND_IN_EXPORT cuMemAlloc_v2(void** memory, std::size_t size) {
  *memory =
      marked(std::malloc(size), current_device() == 0 ? Kind::kFirstDevice : Kind::kSecondDevice);
  return 0;
}

STAND_IN_EXPORT cuMemAllocManaged(void** memory, std::size_t size, unsigned /*flags*/) {
  *memory = marked(std::malloc(size), Kind::kManaged);
  return 0;
}

STAND_IN_EXPORT cuMemAllocAsync(void** memory, std::size_t size, Handle /*stream*/) {
  *memory = marked(std::malloc(size), Kind::kPooled);
  return 0;
}

STAND_IN_EXPORT cuCtxSynchronize() { return 0; }

STAND_IN_EXPORT cuMemcpy(Address to, Address from, std::size_t size) {
  copy_now({{from, size}, {to, size}, size});
  return 0;
}

STAND_IN_EXPORT cuMemcpyAsync(Address to, Address from, std::size_t size, Handle stream) {
  return add_copy(current_device(), stream, {{from, size}, {to, size}, size});
}

STAND_IN_EXPORT cuMemcpy2DAsync_v2(const Copy2D* copy, Handle stream) {
  const auto& [from, to, width, height] = *copy;
  require(from.type == MemoryType::kUnified && to.type == MemoryType::kUnified,
          "the addresses tell the direction");
  const gpu::Copy rows{{from.address, from.pitch}, {to.address, to.pitch}, width, height};
  return add_copy(current_device(), stream, rows);
}

STAND_IN_EXPORT cuMemGetHandleForAddressRange(void* file, Address address, std::size_t size,
                                              unsigned type, std::uint64_t /*flags*/) {
  current_device();
  const auto page = static_cast<std::size_t>(getpagesize());
  require(type == kDmaBufHandle && address % page == 0 && size % page == 0,
          "whole pages are exported");
  if (kind_of(address) == Kind::kManaged) return kInvalidValue;
  *static_cast<int*>(file) = export_memory(address);
  return 0;
}
// NOLINTEND(readability-identifier-naming)
