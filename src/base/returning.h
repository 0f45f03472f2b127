// For the entries of a C table of functions that have nothing to do.
#pragma once

namespace roceway {

// Converts to a pointer to a function of any parameters that only returns `Value`.
template <auto Value>
struct Returning {
  template <typename... Parameters>
  using Function = decltype(Value) (*)(Parameters...);

  template <typename... Parameters>
  constexpr operator Function<Parameters...>() const noexcept {
    return [](Parameters... /*ignored*/) noexcept { return Value; };
  }
};

}  // namespace roceway
