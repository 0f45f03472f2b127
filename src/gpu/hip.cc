// AMD's GPUs, through HIP.
#include <algorithm>
#include <atomic>
#include <map>

#include "gpu/driver.h"
#include "gpu/hip_api.h"

namespace roceway::gpu {
namespace {

using protocol::rma::memory_at;

// While the program captures a graph, only a thread in the relaxed mode may wait for an event.
class CurrentDevice {
 public:
  CurrentDevice(const hip::Api& api, int device) : api_{api}, device_{device} {
    api.hipGetDevice(&before_);
    if (before_ != device_) api.hipSetDevice(device_);
    api.hipThreadExchangeStreamCaptureMode.attempt(&mode_);
  }
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice() {
    api_.hipThreadExchangeStreamCaptureMode.attempt(&mode_);
    if (before_ != device_) api_.hipSetDevice.attempt(before_);
  }

 private:
  const hip::Api& api_;
  int device_;
  int before_ = 0;
  unsigned mode_ = hip::kRelaxedCapture;
};

class HipStream final : public Stream {
 public:
  HipStream(const hip::Api& api, int device) : api_{api}, device_{device} {
    const CurrentDevice current{api_, device_};
    api_.hipStreamCreateWithFlags(&stream_, hip::kNonBlockingStream);
    api_.hipEventCreateWithFlags(&default_work_, hip::kEventWithoutTiming);
  }

  MutableBytes allocate_pinned(std::size_t size) override {
    const CurrentDevice current{api_, device_};
    void* memory = nullptr;
    api_.hipHostMalloc(&memory, size, 0);
    return {static_cast<std::byte*>(memory), size};
  }

  Event make_event() override {
    const CurrentDevice current{api_, device_};
    Event event = nullptr;
    api_.hipEventCreateWithFlags(&event, hip::kEventWithoutTiming);
    return event;
  }

  void follow_default_stream() override {
    const CurrentDevice current{api_, device_};
    api_.hipEventRecord(default_work_, nullptr);
    api_.hipStreamWaitEvent(stream_, default_work_, 0);
  }

  bool start(const Copy& copy) override {
    const CurrentDevice current{api_, device_};
    const auto& [from, to, width, rows] = copy;
    const bool accepted =
        rows == 1 ? api_.hipMemcpyAsync.accepts(memory_at(to.address), memory_at(from.address),
                                                width, hip::kCopyByAddress, stream_)
                  : api_.hipMemcpy2DAsync.accepts(memory_at(to.address), to.pitch,
                                                  memory_at(from.address), from.pitch, width, rows,
                                                  hip::kCopyByAddress, stream_);
    if (!accepted) api_.hipGetLastError.attempt();
    return accepted;
  }

  void record(Event event) override {
    const CurrentDevice current{api_, device_};
    api_.hipEventRecord(event, stream_);
  }

  void await(Event event) override {
    const CurrentDevice current{api_, device_};
    api_.hipEventSynchronize(event);
  }

  std::optional<DmaBuf> export_memory(MutableBytes memory) override {
    int file = -1;
    std::uint64_t offset = 0;
    if (api_.hsa_amd_portable_export_dmabuf.attempt(memory.data(), memory.size(), &file, &offset) !=
        0) {
      return std::nullopt;
    }
    return DmaBuf{Descriptor{file}, offset};
  }

 private:
  const hip::Api& api_;
  int device_;
  hip::Handle stream_ = nullptr;
  Event default_work_ = nullptr;
};

class HipDriver final : public Driver {
 public:
  explicit HipDriver(void* library) noexcept : api_{library} {}

  Location locate(const void* address) override {
    const int version = version_if_started();
    if (version == 0) return {};
    hip::PointerAttributes attributes;
    if (api_.hipPointerGetAttributes.attempt(&attributes, address) != 0) {
      // Before HIP 6 an error is the answer for the host's memory. The program would take the error
      // for one of its next kernel.
      api_.hipGetLastError.attempt();
      return {};
    }
    if (attributes.is_managed == 0 && attributes.type < hip::device_type(version)) return {};
    const int ordinal = std::max(attributes.device, 0);
    const std::lock_guard hold{mutex_};
    std::unique_ptr<Device>& device = devices_[ordinal];
    if (!device) device = std::make_unique<Device>(std::make_unique<HipStream>(api_, ordinal));
    return {device.get(), attributes.is_managed != 0};
  }

  Inventory take_inventory() override {
    int count = 0;
    int version = 0;
    api_.hipGetDeviceCount.attempt(&count);  // With no device, both queries fail.
    api_.hipRuntimeGetVersion.attempt(&version);
    Inventory inventory;
    if (version != 0) {
      inventory.version =
          std::to_string(version / 10'000'000) + '.' + std::to_string(version / 100'000 % 100);
    }
    for (int device = 0; device < count; ++device) {
      std::array<char, 256> name{};
      api_.hipDeviceGetName(name.data(), name.size() - 1, device);
      inventory.devices.emplace_back(name.data());
    }
    return inventory;
  }

 private:
  // Any call of HIP's starts the driver. HSA's calls fail until it has been started.
  int version_if_started() noexcept {
    int version = version_.load(std::memory_order_relaxed);
    std::uint16_t major = 0;
    if (version == 0 && api_.hsa_system_get_info.attempt(hip::kHsaMajorVersion, &major) <= 0) {
      api_.hipRuntimeGetVersion.attempt(&version);
      version_.store(version, std::memory_order_relaxed);
    }
    return version;
  }

  const hip::Api api_;
  std::atomic<int> version_{0};
  std::mutex mutex_;
  std::map<int, std::unique_ptr<Device>> devices_;
};

constexpr std::array kHipSonames{"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6",
                                 "libamdhip64.so.5"};

std::unique_ptr<Driver> open_hip(void* library) { return std::make_unique<HipDriver>(library); }

}  // namespace

constexpr Vendor kHip{"HIP", {"libamdhip64.so", "libamdhip64-"}, kHipSonames, open_hip};

}  // namespace roceway::gpu
