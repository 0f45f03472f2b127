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

std::vector<GpuDriverReport> report_on_gpus() {
  std::vector<GpuDriverReport> drivers;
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
    drivers.push_back({vendor->name, entry->l_name, inventory.version, inventory.devices, problem});
  }
  return drivers;
}

std::string gpus_as_text(const std::vector<GpuDriverReport>& drivers) {
  std::string text = "\nGPUs\n";
  if (drivers.empty()) text += "  Neither CUDA's driver nor HIP is on the library path\n";
  for (const auto& [vendor, library, version, devices, problem] : drivers) {
    text +=
        "  " + printable(vendor + (version.empty() ? "" : ' ' + version) + ", " + library) + '\n';
    for (const std::string& name : devices) text += "    " + printable(name) + '\n';
    if (devices.empty()) text += "    " + (problem.empty() ? "It finds no device" : problem) + '\n';
  }
  return text;
}

Json gpus_as_json(const std::vector<GpuDriverReport>& drivers) {
  Json list = Json::array();
  for (const GpuDriverReport& driver : drivers) {
    list.push(Json::object({{"vendor", driver.vendor},
                            {"library", driver.library},
                            {"version", Json::unless_empty(driver.version)},
                            {"devices", driver.devices},
                            {"problem", Json::unless_empty(driver.problem)}}));
  }
  return list;
}

}  // namespace roceway::cli
