// The owner of a C library's handle.
#pragma once

#include <memory>
#include <type_traits>

namespace roceway {

template <auto Close>
struct Closer {
  template <typename Object>
  void operator()(Object* handle) const noexcept {
    Close(handle);
  }
};

template <typename Handle, auto Close>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Closer<Close>>;

}  // namespace roceway
