// A program's buffers that lie on a GPU. Here a failure of the GPU's driver ends the job.
#pragma once

#include <optional>

#include "gpu/loaded_drivers.h"
#include "gpu/pipeline.h"
#include "mca/common/messages.h"
#include "protocol/request.h"

namespace roceway::mca {

template <typename Work>
auto or_end_job(Work work) noexcept {
  try {
    return work();
  } catch (const std::exception& error) {
    end_job(host_name() + " cannot use a buffer on a GPU: " + error.what());
  }
}

// Called once, as the PML starts. `direct` is the setting gpu_direct.
void watch_for_gpus(bool direct) noexcept;

[[gnu::cold]] gpu::Location ask_drivers(const void* address) noexcept;

// The GPU that holds `address`, or null for the host's memory.
[[nodiscard]] inline gpu::Device* gpu_of(const void* address) noexcept {
  return gpu::may_be_in_use() ? ask_drivers(address).device : nullptr;
}

inline void follow_default_stream(gpu::Device* device) noexcept {
  if (device != nullptr) or_end_job([device] { device->follow_default_stream(); });
}

// memmove(), for any two kinds of memory.
void move_memory(void* to, const void* from, std::size_t size) noexcept;

// One pass through a buffer, as a send or a receive makes it.
class GpuTransfer final : public protocol::Packer {
 public:
  GpuTransfer(gpu::Device& device, gpu::Layout layout) noexcept;
  GpuTransfer(const GpuTransfer&) = delete;
  GpuTransfer& operator=(const GpuTransfer&) = delete;
  ~GpuTransfer() override { finish(); }

  [[nodiscard]] protocol::Payload payload() noexcept { return {in_place_, size_, this}; }

  [[nodiscard]] std::size_t pack(MutableBytes out) noexcept override;
  void unpack(Bytes in) noexcept override;
  void finish() noexcept override;
  [[nodiscard]] std::optional<DmaBuf> export_memory(MutableBytes memory) noexcept override;

 private:
  gpu::Device& device_;
  std::size_t size_;
  std::byte* in_place_;  // Null unless a NIC is to reach the buffer.
  gpu::Pipeline pipeline_;
  std::size_t moved_ = 0;  // Bytes staged, and not yet added to the counter.
};

}  // namespace roceway::mca
