#include "gpu/loaded_drivers.h"

#include <dlfcn.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "base/os/thread_sanitizer.h"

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

std::vector<std::string> list_libraries() {
  std::vector<std::string> paths;
  const auto add = [](dl_phdr_info* library, std::size_t /*size*/, void* out) {
    static_cast<std::vector<std::string>*>(out)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(add, &paths);
  return paths;
}

// Null for a library that is no driver.
const Vendor* vendor_of(std::string_view path) noexcept {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  for (const Vendor* const vendor : kVendors) {
    for (const std::string_view prefix : vendor->prefixes) {
      if (name.starts_with(prefix)) return vendor;
    }
  }
  return nullptr;
}

// A driver that is loaded. A vendor may have several, as a Python package brings its own copy.
struct Loaded {
  std::string path;
  std::unique_ptr<Driver> driver;
  const Loaded* next = nullptr;
};

class LoadedDrivers {
 public:
  void watch(std::string marker, const bool& threads) {
    const std::lock_guard hold{mutex_};
    marker_path_ = std::move(marker);
    threads_ = &threads;
  }

  Location locate(const void* address) {
    if (count_loads() != loads_seen_.load(std::memory_order_acquire)) look();
    for (const Loaded* one = newest_.load(std::memory_order_acquire); one != nullptr;
         one = one->next) {
      tsan::acquire(one->driver.get());
      if (const Location found = one->driver->locate(address); found.device != nullptr)
        return found;
    }
    return {};
  }

 private:
  // The marker moves first, so that a driver is either found here or comes after it.
  void look() {
    const std::lock_guard hold{mutex_};
    if (threads_ != nullptr && drivers_.empty() && (marker_ == nullptr || !*threads_))
      move_marker();
    const std::uint64_t loads = count_loads();
    for (const std::string& path : list_libraries()) {
      const Vendor* const vendor = vendor_of(path);
      if (vendor == nullptr || std::ranges::count(drivers_, path, &Loaded::path) != 0) continue;
      if (void* const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
        const Loaded& added = drivers_.emplace_back(Loaded{path, vendor->open(library), newest_});
        tsan::release(added.driver.get());
        newest_ = &added;
      }
    }
    link_map* entry = nullptr;
    if (drivers_.empty() && marker_ != nullptr)
      dlinfo(marker_, RTLD_DI_LINKMAP, static_cast<void*>(&entry));
    detail::successor.store(entry != nullptr ? &entry->l_next : &detail::kAnyLibrary);
    loads_seen_.store(loads, std::memory_order_release);
  }

  void move_marker() noexcept {
    detail::successor.store(&detail::kAnyLibrary);
    if (marker_ != nullptr) dlclose(marker_);
    marker_ = dlopen(marker_path_.c_str(), RTLD_LAZY);
  }

  std::atomic<const Loaded*> newest_{nullptr};
  std::atomic<std::uint64_t> loads_seen_{0};
  std::mutex mutex_;  // Guards the members below.
  std::string marker_path_;
  const bool* threads_ = nullptr;
  void* marker_ = nullptr;
  std::deque<Loaded> drivers_;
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
