// What the stand-ins for CUDA's and HIP's libraries have in common: two GPUs that are as strict and
// as late as real ones may be.
#pragma once

#include <atomic>
#include <cstddef>

#include "gpu/stream.h"
#include "test/gpu/stand_in/memory.h"

#define STAND_IN_EXPORT extern "C" [[gnu::visibility("default")]] int

namespace roceway::stand_in_gpu {

inline constexpr int kDevices = 2;

// Only the program's own calls may start the driver.
inline std::atomic<bool> is_started{false};

// Ends the process for a call that a real driver might not survive.
void require(bool holds, const char* what) noexcept;

[[nodiscard]] void* allocate_pinned(std::size_t size) noexcept;
[[nodiscard]] bool is_pinned(std::uint64_t address) noexcept;

// `device` is always the caller's current one.
[[nodiscard]] void* make_stream(int device);
[[nodiscard]] void* make_event(int device);
// A copy is made only when an event that follows it is waited for. A null stream is the default
// one. Returns the driver's status.
[[nodiscard]] int add_copy(int device, void* stream, const gpu::Copy& copy);
void record(int device, void* event, void* stream);
void add_wait(void* stream, void* event);
void await(void* event);
void copy_now(const gpu::Copy& copy) noexcept;

// The file holds the unmarked address, for the stand-in NICs.
[[nodiscard]] int export_memory(std::uint64_t address) noexcept;

}  // namespace roceway::stand_in_gpu
