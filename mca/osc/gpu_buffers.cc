#include "mca/osc/gpu_buffers.h"

#include <atomic>

#include "gpu/host_buffer.h"
#include "mca/common/stack.h"
#include "opal/runtime/opal_progress.h"

namespace roceway::mca {
namespace {

// While more bytes than this are staged, an access waits for earlier accesses to end.
constexpr std::size_t kMostStaged = std::size_t{256} << 20;

std::atomic<std::size_t> staged_bytes{0};

gpu::Device* gpu_of(const gpu::Layout& layout) noexcept {
  return layout.size() != 0 ? mca::gpu_of(protocol::rma::memory_at(layout.address())) : nullptr;
}

class GpuStaging final : public protocol::rma::Staging {
 public:
  // `source` and `target` are the GPUs of the operand and of the result. One may be null.
  GpuStaging(protocol::rma::AccessParams& order, gpu::Device* source, gpu::Device* target)
      : operand_size_{source != nullptr ? order.operand.size() : 0},
        result_size_{target != nullptr ? order.result.size() : 0},
        memory_{operand_size_ + result_size_} {
    staged_bytes += operand_size_ + result_size_;
    if (target != nullptr) {
      result_.emplace(*target,
                      std::exchange(order.result, {address_of(memory_.data()), result_size_}));
    }
    if (source != nullptr) {
      const MutableBytes copy{memory_.data() + result_size_, operand_size_};
      GpuTransfer operand{*source,
                          std::exchange(order.operand, {address_of(copy.data()), copy.size()})};
      static_cast<void>(operand.pack(copy));
    }
  }
  GpuStaging(const GpuStaging&) = delete;
  GpuStaging& operator=(const GpuStaging&) = delete;
  ~GpuStaging() override { staged_bytes -= operand_size_ + result_size_; }

  void deliver() noexcept override {
    if (!result_) return;
    result_->unpack({memory_.data(), result_size_});
    result_->finish();
  }

 private:
  std::size_t operand_size_;
  std::size_t result_size_;
  gpu::HostBuffer memory_;
  std::optional<GpuTransfer> result_;
};

}  // namespace

void stage_gpu_buffers(protocol::rma::AccessParams& order) noexcept {
  gpu::Device* const source = gpu_of(order.operand);
  gpu::Device* const target = gpu_of(order.result);
  if (source == nullptr && target == nullptr) return;
  while (staged_bytes > kMostStaged) opal_progress();
  follow_default_stream(source);
  follow_default_stream(target);
  order.staging = or_end_job([&] { return std::make_unique<GpuStaging>(order, source, target); });
}

bool may_be_exposed(MutableBytes memory) noexcept {
  if (memory.empty() || !gpu::may_be_in_use()) return true;
  const gpu::Location location = ask_drivers(memory.data());
  if (location.device == nullptr || location.managed) return true;
  static std::atomic<bool> has_told{false};
  if (has_told.exchange(true)) return false;
  Stack::log().warn_job("gpu-window",
                        host_name() +
                            " refuses a window in a GPU's own memory, which Roceway does not "
                            "support; make the window in managed memory or in the host's. The "
                            "buffers of its puts, gets and accumulates may be on a GPU");
  flush_warnings();  // The error may end the job.
  return false;
}

}  // namespace roceway::mca
