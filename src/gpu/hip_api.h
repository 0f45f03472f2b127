// What Roceway uses of HIP, and of the HSA runtime under it. A test compares it with
// AMD's headers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/library.h"

namespace roceway::gpu::hip {

using Handle = void*;  // Of a stream or an event.

struct PointerAttributes {
  unsigned type = 0;
  int device = 0;
  void* device_pointer = nullptr;
  void* host_pointer = nullptr;
  int is_managed = 0;
  unsigned flags = 0;
};

// HIP 6 has numbered the types of memory anew. In each release, those of the host come first.
constexpr unsigned device_type(int version) noexcept { return version < 60'000'000 ? 1 : 2; }

inline constexpr unsigned kCopyByAddress = 4;  // The direction follows from the addresses.
inline constexpr unsigned kEventWithoutTiming = 2;
inline constexpr unsigned kNonBlockingStream = 1;
inline constexpr unsigned kRelaxedCapture = 2;
inline constexpr unsigned kHsaMajorVersion = 0;

// NOLINTBEGIN(readability-identifier-naming)
struct Api {
  void* library;
  ROCEWAY_GPU_FUNCTION(hsa_system_get_info, unsigned, void*);
  ROCEWAY_GPU_FUNCTION(hsa_amd_portable_export_dmabuf, const void*, std::size_t, int*,
                       std::uint64_t*);  // From ROCm 5.6.
  ROCEWAY_GPU_FUNCTION(hipRuntimeGetVersion, int*);
  ROCEWAY_GPU_FUNCTION(hipPointerGetAttributes, PointerAttributes*, const void*);
  ROCEWAY_GPU_FUNCTION(hipGetLastError);
  ROCEWAY_GPU_FUNCTION(hipGetDevice, int*);
  ROCEWAY_GPU_FUNCTION(hipSetDevice, int);
  ROCEWAY_GPU_FUNCTION(hipStreamCreateWithFlags, Handle*, unsigned);
  ROCEWAY_GPU_FUNCTION(hipStreamWaitEvent, Handle, Handle, unsigned);
  ROCEWAY_GPU_FUNCTION(hipThreadExchangeStreamCaptureMode, unsigned*);
  ROCEWAY_GPU_FUNCTION(hipEventCreateWithFlags, Handle*, unsigned);
  ROCEWAY_GPU_FUNCTION(hipEventRecord, Handle, Handle);
  ROCEWAY_GPU_FUNCTION(hipEventSynchronize, Handle);
  ROCEWAY_GPU_FUNCTION(hipHostMalloc, void**, std::size_t, unsigned);
  ROCEWAY_GPU_FUNCTION(hipMemcpyAsync, void*, const void*, std::size_t, unsigned, Handle);
  ROCEWAY_GPU_FUNCTION(hipMemcpy2DAsync, void*, std::size_t, const void*, std::size_t, std::size_t,
                       std::size_t, unsigned, Handle);

  // Only `roceway info` calls the rest.
  ROCEWAY_GPU_FUNCTION(hipGetDeviceCount, int*);
  ROCEWAY_GPU_FUNCTION(hipDeviceGetName, char*, int, int);
};
// NOLINTEND(readability-identifier-naming)

}  // namespace roceway::gpu::hip
