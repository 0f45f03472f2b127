#include "gpu/loaded_drivers.h"

#include <dlfcn.h>

#include <algorithm>
#include <mutex>

namespace roceway::gpu {
namespace {

// How often the process has loaded a library.
std::uint64_t count_loads() noexcept {
  std::uint64_t loads = 0;
  const auto take_first = [](dl_phdr_info* library, std::size_t /*size*/, void* out) {
    *static_cast<std::uint64_t*>(out) = library->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(take_first, &loads);
  return loads;
}

// The path of the vendor's library. It is empty if that is not loaded.
std::string find_library(const Vendor& vendor) {
  struct Search {
    const Vendor& vendor;
    std::string path;
  } search{vendor, {}};
  const auto compare = [](dl_phdr_info* library, std::size_t /*size*/, void* argument) {
    Search& self = *static_cast<Search*>(argument);
    const std::string_view path{library->dlpi_name};
    const std::string_view name = path.substr(path.rfind('/') + 1);
    const auto starts_name = [name](std::string_view prefix) { return name.starts_with(prefix); };
    if (std::ranges::any_of(self.vendor.prefixes, starts_name)) self.path = path;
    return self.path.empty() ? 0 : 1;
  };
  dl_iterate_phdr(compare, &search);
  return std::move(search.path);
}

class LoadedDrivers {
 public:
  void watch(std::string marker, const bool& threads) {
    const std::lock_guard hold{mutex_};
    marker_path_ = std::move(marker);
    threads_ = &threads;
  }

  Location locate(const void* address) {
    if (count_loads() != loads_seen_.load(std::memory_order_acquire)) look();
    for (const std::atomic<Driver*>& slot : drivers_) {
      Driver* const driver = slot.load(std::memory_order_acquire);
      if (driver == nullptr) continue;
      if (const Location found = driver->locate(address); found.device != nullptr) return found;
    }
    return {};
  }

 private:
  // The marker moves first, so that a driver is either found here or comes after it.
  void look() {
    const std::lock_guard hold{mutex_};
    if (threads_ != nullptr && !found_any_ && (marker_ == nullptr || !*threads_)) move_marker();
    const std::uint64_t loads = count_loads();
    for (std::size_t i = 0; i < kVendors.size(); ++i) {
      if (drivers_[i].load(std::memory_order_relaxed) != nullptr) continue;
      const std::string path = find_library(*kVendors[i]);
      void* const library = path.empty() ? nullptr : dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
      if (library == nullptr) continue;
      drivers_[i].store(kVendors[i]->open(library).release(), std::memory_order_release);
      found_any_ = true;
    }
    link_map* entry = nullptr;
    if (!found_any_ && marker_ != nullptr)
      dlinfo(marker_, RTLD_DI_LINKMAP, static_cast<void*>(&entry));
    detail::successor.store(entry != nullptr ? &entry->l_next : &detail::kAnyLibrary);
    loads_seen_.store(loads, std::memory_order_release);
  }

  void move_marker() noexcept {
    detail::successor.store(&detail::kAnyLibrary);
    if (marker_ != nullptr) dlclose(marker_);
    marker_ = dlopen(marker_path_.c_str(), RTLD_LAZY);
  }

  std::array<std::atomic<Driver*>, kVendors.size()> drivers_{};
  std::atomic<std::uint64_t> loads_seen_{0};
  std::mutex mutex_;
  std::string marker_path_;
  const bool* threads_ = nullptr;
  void* marker_ = nullptr;
  bool found_any_ = false;
};

LoadedDrivers& loaded_drivers() {
  static auto* const instance = new LoadedDrivers;  // The keeper may outlive static objects.
  return *instance;
}

}  // namespace

void watch_for_drivers(std::string marker, const bool& threads) {
  loaded_drivers().watch(std::move(marker), threads);
}

Location locate(const void* address) { return loaded_drivers().locate(address); }

}  // namespace roceway::gpu
