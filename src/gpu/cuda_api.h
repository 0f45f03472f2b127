// What Roceway uses of CUDA's driver API. A test compares it with NVIDIA's cuda.h.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/library.h"

namespace roceway::gpu::cuda {

using Address = std::uint64_t;
using Handle = void*;  // Of a context, a stream or an event.

enum class Attribute : std::uint32_t {
  kContext = 1,
  kMemoryType = 2,
  kIsManaged = 8,
  kDeviceOrdinal = 9,
};
enum class MemoryType : std::uint32_t { kUnknown = 0, kHost = 1, kDevice = 2, kUnified = 4 };

inline constexpr unsigned kEventWithoutTiming = 2;
inline constexpr unsigned kNonBlockingStream = 1;
inline constexpr unsigned kRelaxedCapture = 2;
inline constexpr unsigned kDmaBufHandle = 1;

struct Copy2D {
  struct Side {
    std::size_t x = 0;
    std::size_t y = 0;
    MemoryType type = MemoryType::kUnified;
    void* host = nullptr;
    Address address = 0;
    Handle array = nullptr;
    std::size_t pitch = 0;
  };

  Side from;
  Side to;
  std::size_t width = 0;
  std::size_t height = 0;
};

// NOLINTBEGIN(readability-identifier-naming)
struct Api {
  void* library;
  ROCEWAY_GPU_FUNCTION(cuPointerGetAttributes, unsigned, Attribute*, void**, Address);
  ROCEWAY_GPU_FUNCTION(cuDeviceGet, int*, int);
  ROCEWAY_GPU_FUNCTION(cuDevicePrimaryCtxRetain, Handle*, int);
  ROCEWAY_GPU_FUNCTION(cuCtxGetId, Handle, std::uint64_t*);  // From CUDA 12.0.
  ROCEWAY_GPU_FUNCTION(cuCtxPushCurrent_v2, Handle);
  ROCEWAY_GPU_FUNCTION(cuCtxPopCurrent_v2, Handle*);
  ROCEWAY_GPU_FUNCTION(cuStreamCreate, Handle*, unsigned);
  ROCEWAY_GPU_FUNCTION(cuStreamWaitEvent, Handle, Handle, unsigned);
  ROCEWAY_GPU_FUNCTION(cuThreadExchangeStreamCaptureMode, unsigned*);
  ROCEWAY_GPU_FUNCTION(cuEventCreate, Handle*, unsigned);
  ROCEWAY_GPU_FUNCTION(cuEventRecord, Handle, Handle);
  ROCEWAY_GPU_FUNCTION(cuEventSynchronize, Handle);
  ROCEWAY_GPU_FUNCTION(cuMemHostAlloc, void**, std::size_t, unsigned);
  ROCEWAY_GPU_FUNCTION(cuMemcpyAsync, Address, Address, std::size_t, Handle);
  ROCEWAY_GPU_FUNCTION(cuMemcpy2DAsync_v2, const Copy2D*, Handle);
  ROCEWAY_GPU_FUNCTION(cuMemGetHandleForAddressRange, void*, Address, std::size_t, unsigned,
                       std::uint64_t);  // From CUDA 11.7.

  // Only `roceway info` calls the rest.
  ROCEWAY_GPU_FUNCTION(cuInit, unsigned);
  ROCEWAY_GPU_FUNCTION(cuDriverGetVersion, int*);
  ROCEWAY_GPU_FUNCTION(cuDeviceGetCount, int*);
  ROCEWAY_GPU_FUNCTION(cuDeviceGetName, char*, int, int);
};
// NOLINTEND(readability-identifier-naming)

}  // namespace roceway::gpu::cuda
