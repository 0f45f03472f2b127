#include "mca/common/gpu_memory.h"

#include <dlfcn.h>

#include <cstring>
#include <filesystem>
#include <mutex>

#include "gpu/host_buffer.h"
#include "mca/common/parameters.h"
#include "mca/release/release.h"

namespace roceway::mca {
namespace {

// The smallest buffer that a NIC reads or writes in place. A GPU's buffer is registered anew for
// each message, as nothing tells when the program frees it.
constexpr std::size_t kSmallestInPlace = std::size_t{1} << 20;

bool nics_reach_gpus = false;

// The counter has a mutex of its own, as the callers may or may not hold the worker's lock.
void count_staged(std::size_t bytes) noexcept {
  static std::mutex mutex;
  const std::lock_guard hold{mutex};
  counters().gpu_bytes_staged += bytes;
}

}  // namespace

void watch_for_gpus(bool direct) noexcept {
  nics_reach_gpus = direct;
  Dl_info own{};
  dladdr(&nics_reach_gpus, &own);
  const std::filesystem::path components = std::filesystem::path{own.dli_fname}.parent_path();
  gpu::watch_for_drivers(components / "../libroceway_marker.so", opal_uses_threads);
  release::offer_gpu_memory([](const void* address) noexcept { return gpu_of(address) != nullptr; },
                            move_memory);
}

gpu::Location ask_drivers(const void* address) noexcept {
  return or_end_job([address] { return gpu::locate(address); });
}

void move_memory(void* to, const void* from, std::size_t size) noexcept {
  gpu::Device* const target = gpu_of(to);
  gpu::Device* const source = gpu_of(from);
  if (target == nullptr && source == nullptr) {
    std::memmove(to, from, size);
    return;
  }
  follow_default_stream(source);
  follow_default_stream(target);
  or_end_job([&] {
    const gpu::HostBuffer between{target != nullptr && source != nullptr ? size : 0};
    std::byte* host = between.data();
    if (target == nullptr) host = static_cast<std::byte*>(to);
    if (source == nullptr) host = static_cast<std::byte*>(const_cast<void*>(from));
    if (source != nullptr)
      static_cast<void>(GpuTransfer{*source, {address_of(from), size}}.pack({host, size}));
    if (target != nullptr) GpuTransfer{*target, {address_of(to), size}}.unpack({host, size});
  });
}

GpuTransfer::GpuTransfer(gpu::Device& device, gpu::Layout layout) noexcept
    : device_{device},
      size_{layout.size()},
      in_place_{nics_reach_gpus && layout.contiguous() && size_ >= kSmallestInPlace
                    ? protocol::rma::memory_at(layout.address())
                    : nullptr},
      pipeline_{device, std::move(layout)} {}

std::size_t GpuTransfer::pack(MutableBytes out) noexcept {
  or_end_job([&] { pipeline_.read(out); });
  moved_ += out.size();
  return out.size();
}

void GpuTransfer::unpack(Bytes in) noexcept {
  or_end_job([&] { pipeline_.write(in); });
  moved_ += in.size();
}

void GpuTransfer::finish() noexcept {
  if (moved_ == 0) return;
  or_end_job([this] { pipeline_.finish(); });
  count_staged(std::exchange(moved_, 0));
}

std::optional<DmaBuf> GpuTransfer::export_memory(MutableBytes memory) noexcept {
  return or_end_job([&] { return device_.export_memory(memory); });
}

}  // namespace roceway::mca
