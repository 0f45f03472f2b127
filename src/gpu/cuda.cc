// NVIDIA's GPUs, through libcuda.
#include <unistd.h>

#include <algorithm>
#include <map>

#include "gpu/cuda_api.h"
#include "gpu/driver.h"

namespace roceway::gpu {
namespace {

// The keeper has no context, and the program may have another device's. While the program captures
// a graph, only a thread in the relaxed mode may wait for an event.
class CurrentContext {
 public:
  CurrentContext(const cuda::Api& api, cuda::Handle context) : api_{api} {
    api.cuCtxPushCurrent_v2(context);
    api.cuThreadExchangeStreamCaptureMode.attempt(&mode_);
  }
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext() {
    api_.cuThreadExchangeStreamCaptureMode.attempt(&mode_);
    cuda::Handle popped = nullptr;
    api_.cuCtxPopCurrent_v2.attempt(&popped);
  }

 private:
  const cuda::Api& api_;
  unsigned mode_ = cuda::kRelaxedCapture;
};

class CudaStream final : public Stream {
 public:
  CudaStream(const cuda::Api& api, cuda::Handle context) : api_{api}, context_{context} {
    const CurrentContext current{api_, context_};
    api_.cuStreamCreate(&stream_, cuda::kNonBlockingStream);
    api_.cuEventCreate(&default_work_, cuda::kEventWithoutTiming);
  }

  MutableBytes allocate_pinned(std::size_t size) override {
    const CurrentContext current{api_, context_};
    void* memory = nullptr;
    api_.cuMemHostAlloc(&memory, size, 0);
    return {static_cast<std::byte*>(memory), size};
  }

  Event make_event() override {
    const CurrentContext current{api_, context_};
    Event event = nullptr;
    api_.cuEventCreate(&event, cuda::kEventWithoutTiming);
    return event;
  }

  void follow_default_stream() override {
    const CurrentContext current{api_, context_};
    api_.cuEventRecord(default_work_, nullptr);
    api_.cuStreamWaitEvent(stream_, default_work_, 0);
  }

  bool start(const Copy& copy) override {
    const CurrentContext current{api_, context_};
    const auto& [from, to, width, rows] = copy;
    if (rows == 1) return api_.cuMemcpyAsync.accepts(to.address, from.address, width, stream_);
    const cuda::Copy2D all{{.address = from.address, .pitch = from.pitch},
                           {.address = to.address, .pitch = to.pitch},
                           width,
                           rows};
    return api_.cuMemcpy2DAsync_v2.accepts(&all, stream_);
  }

  void record(Event event) override {
    const CurrentContext current{api_, context_};
    api_.cuEventRecord(event, stream_);
  }

  void await(Event event) override {
    const CurrentContext current{api_, context_};
    api_.cuEventSynchronize(event);
  }

  // The driver exports only whole pages.
  std::optional<DmaBuf> export_memory(MutableBytes memory) override {
    const CurrentContext current{api_, context_};
    const auto page = static_cast<std::size_t>(getpagesize());
    const std::uint64_t offset = address_of(memory.data()) % page;
    const std::size_t size = (offset + memory.size() + page - 1) / page * page;
    int file = -1;
    if (api_.cuMemGetHandleForAddressRange.attempt(&file, address_of(memory.data()) - offset, size,
                                                   cuda::kDmaBufHandle, 0) != 0) {
      return std::nullopt;
    }
    return DmaBuf{Descriptor{file}, offset};
  }

 private:
  const cuda::Api& api_;
  cuda::Handle context_;
  cuda::Handle stream_ = nullptr;
  Event default_work_ = nullptr;
};

class CudaDriver final : public Driver {
 public:
  explicit CudaDriver(void* library) noexcept : api_{library} {}

  Location locate(const void* address) override {
    using enum cuda::Attribute;
    std::array attributes{kMemoryType, kContext, kIsManaged, kDeviceOrdinal};
    auto type = cuda::MemoryType::kUnknown;
    cuda::Handle context = nullptr;
    unsigned managed = 0;
    int ordinal = 0;
    std::array<void*, 4> values{&type, static_cast<void*>(&context), &managed, &ordinal};
    // The query fails while the driver is not started.
    if (api_.cuPointerGetAttributes.attempt(attributes.size(), attributes.data(), values.data(),
                                            address_of(address)) != 0) {
      return {};
    }
    // Memory that comes from a pool or from cuMemCreate has no context, and may be called the
    // host's though it is not. The driver copies it rightly in either case.
    const bool is_pinned = type == cuda::MemoryType::kHost && context != nullptr;
    if (managed == 0 && (type == cuda::MemoryType::kUnknown || is_pinned)) return {};
    const std::lock_guard hold{mutex_};
    return {&device_of(context != nullptr ? context : primary_context(std::max(ordinal, 0))),
            managed != 0};
  }

  Inventory take_inventory() override {
    int version = 0;
    api_.cuDriverGetVersion(&version);
    Inventory inventory{std::to_string(version / 1000) + '.' + std::to_string(version % 1000 / 10),
                        {}};
    int count = 0;
    if (api_.cuInit.attempt(0) == 0) api_.cuDeviceGetCount(&count);
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      int device = 0;
      std::array<char, 256> name{};
      api_.cuDeviceGet(&device, ordinal);
      api_.cuDeviceGetName(name.data(), name.size() - 1, device);
      inventory.devices.emplace_back(name.data());
    }
    return inventory;
  }

 private:
  cuda::Handle primary_context(int ordinal) {
    cuda::Handle& context = primary_contexts_[ordinal];
    if (context == nullptr) {
      int device = 0;
      api_.cuDeviceGet(&device, ordinal);
      api_.cuDevicePrimaryCtxRetain(&context, device);
    }
    return context;
  }

  // A context that the program has reset keeps its handle, and gets a new ID.
  Device& device_of(cuda::Handle context) {
    std::uint64_t id = 0;
    api_.cuCtxGetId.attempt(context, &id);
    std::unique_ptr<Device>& device = devices_[{context, id}];
    if (!device) device = std::make_unique<Device>(std::make_unique<CudaStream>(api_, context));
    return *device;
  }

  const cuda::Api api_;
  std::mutex mutex_;
  std::map<int, cuda::Handle> primary_contexts_;
  std::map<std::pair<cuda::Handle, std::uint64_t>, std::unique_ptr<Device>> devices_;
};

constexpr std::array kCudaSonames{"libcuda.so.1"};

std::unique_ptr<Driver> open_cuda(void* library) { return std::make_unique<CudaDriver>(library); }

}  // namespace

constexpr Vendor kCuda{"CUDA", {"libcuda.so", "libcuda-"}, kCudaSonames, open_cuda};

}  // namespace roceway::gpu
