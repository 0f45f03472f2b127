// A vendor's library that is loaded already, and its functions by their names.
#pragma once

#include <dlfcn.h>

#include <string>

#include "base/error.h"

namespace roceway::gpu {

template <typename Signature>
class Function;

// A function of a driver. All of them return 0 for success.
template <typename... Parameters>
class Function<int(Parameters...)> {
 public:
  using Pointer = int (*)(Parameters...);

  Function(void* library, const char* name) noexcept
      : pointer_{reinterpret_cast<Pointer>(dlsym(library, name))}, name_{name} {}

  [[nodiscard]] bool exists() const noexcept { return pointer_ != nullptr; }
  // A function that the library lacks gives -1.
  int attempt(Parameters... arguments) const noexcept {
    return exists() ? pointer_(arguments...) : -1;
  }
  // accepts() and the call operator throw Error. accepts() instead returns false for an invalid
  // value, which is 1 to both vendors.
  [[nodiscard]] bool accepts(Parameters... arguments) const {
    const int status = attempt(arguments...);
    if (status != 0 && status != 1) fail(status);
    return status == 0;
  }
  void operator()(Parameters... arguments) const {
    if (const int status = attempt(arguments...); status != 0) fail(status);
  }

 private:
  [[noreturn]] void fail(int status) const {
    if (!exists()) throw Error{std::string{"the GPU's driver lacks "} + name_ + "; update it"};
    throw Error{"the GPU's driver gave error " + std::to_string(status) + " in " + name_ +
                "; look for a kernel that has failed before the call"};
  }

  Pointer pointer_;
  const char* name_;
};

}  // namespace roceway::gpu

// Declares a member of a struct whose first member is `void* library`.
#define ROCEWAY_GPU_FUNCTION(name, ...) \
  Function<int(__VA_ARGS__)> name { library, #name }
