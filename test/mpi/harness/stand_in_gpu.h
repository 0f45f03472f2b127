// The stand-in for a GPU's driver that STAND_IN_GPU names.
#pragma once

#include <dlfcn.h>

#include <cstdlib>

#include "test/mpi/harness/check.h"

namespace roceway::mpi_test {

inline void* load_driver() {
  const char* const path = std::getenv("STAND_IN_GPU");
  void* const driver = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr;
  CHECK(driver != nullptr);
  return driver;
}

// Gives -1 if the function is the other vendor's.
template <typename... Arguments>
int call_driver(const char* name, Arguments... arguments) {
  void* const function = dlsym(load_driver(), name);
  return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) : -1;
}

inline void start_stand_in_gpu() {
  int devices = 0;
  CHECK(call_driver("cuInit", 0U) == 0 || call_driver("hipGetDeviceCount", &devices) == 0);
}

}  // namespace roceway::mpi_test
