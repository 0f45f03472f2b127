// What Roceway asks of a GPU's driver, whichever vendor's it is.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/device.h"

namespace roceway::gpu {

struct Location {
  Device* device = nullptr;  // Null for the host's memory, pinned or not.
  bool managed = false;      // The processor may touch the memory too, which moves its pages.
};

struct Inventory {
  std::string version;
  std::vector<std::string> devices;
};

class Driver {
 public:
  virtual ~Driver() = default;
  // Finds the GPU that holds `address`. Any thread may call this. It does not start the driver:
  // until the program has, all memory is the host's. Throws Error.
  [[nodiscard]] virtual Location locate(const void* address) = 0;
  // Starts the driver, and lists its version and its devices. Throws Error.
  [[nodiscard]] virtual Inventory take_inventory() = 0;
};

struct Vendor {
  const char* name;
  // How the file name of the vendor's library starts. Python's packages put a hash after the name.
  std::array<std::string_view, 2> prefixes;
  std::span<const char* const> sonames;
  // `library` is a handle of dlopen(), which must stay open.
  std::unique_ptr<Driver> (*open)(void* library);
};

extern const Vendor kCuda;
extern const Vendor kHip;
inline constexpr std::array kVendors{&kCuda, &kHip};

}  // namespace roceway::gpu
