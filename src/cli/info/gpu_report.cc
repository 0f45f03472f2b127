#include "cli/info/gpu_report.h"

#include <dlfcn.h>
#include <link.h>

#include "base/error.h"
#include "base/text.h"
#include "gpu/driver.h"

namespace roceway::cli {
namespace {

void* load_library(const gpu::Vendor& vendor) noexcept {
  for (const char* const soname : vendor.sonames) {
    if (void* const library = dlopen(soname, RTLD_LAZY)) return library;
  }
  return nullptr;
}

}  // namespace

std::string describe_gpus(Json& json) {
  Json drivers = Json::array();
  std::string text;
  for (const gpu::Vendor* const vendor : gpu::kVendors) {
    void* const library = load_library(*vendor);
    if (library == nullptr) continue;
    link_map* entry = nullptr;
    dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&entry));
    gpu::Inventory inventory;
    std::string problem;
    try {
      inventory = vendor->open(library)->take_inventory();
    } catch (const Error& error) {
      problem = error.what();
    }
    drivers.push(Json::object({{"vendor", vendor->name},
                               {"library", entry->l_name},
                               {"version", Json::unless_empty(inventory.version)},
                               {"devices", inventory.devices},
                               {"problem", Json::unless_empty(problem)}}));
    text += "  " +
            printable(vendor->name + (inventory.version.empty() ? "" : ' ' + inventory.version) +
                      ", " + entry->l_name) +
            '\n';
    for (const std::string& name : inventory.devices) text += "    " + printable(name) + '\n';
    if (inventory.devices.empty())
      text += "    " + (problem.empty() ? "It finds no device" : problem) + '\n';
  }
  json.set("gpu_drivers", drivers);
  return "\nGPUs\n" +
         (text.empty() ? "  Neither CUDA's driver nor HIP is on the library path\n" : text);
}

}  // namespace roceway::cli
