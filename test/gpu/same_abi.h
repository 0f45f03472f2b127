// Whether two declarations of a function are called in the same way.
#pragma once

#include <type_traits>

#include "gpu/library.h"

// A pointer to void stands for any pointer. What other pointers point to is compared too.
template <typename Ours, typename Theirs>
constexpr bool same_abi() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using Own = std::remove_pointer_t<Ours>;
    if constexpr (std::is_void_v<Own>) {
      return true;
    } else {
      return same_abi<Own, std::remove_pointer_t<Theirs>>();
    }
  } else {
    return sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> &&
           std::is_class_v<Ours> == std::is_class_v<Theirs>;
  }
}

template <typename... Ours, typename Result, typename... Theirs>
constexpr bool same_abi(int (* /*ours*/)(Ours...), Result (* /*theirs*/)(Theirs...)) {
  return same_abi<int, Result>() && (same_abi<Ours, Theirs>() && ...);
}

// The vendor's macro for a name, if there is one, leads to its current version.
#define SAME_FUNCTION(name) \
  static_assert(same_abi(decltype(Api::name)::Pointer{}, decltype(&name){}))
#define SAME_VALUE(ours, theirs) static_assert(static_cast<long>(ours) == static_cast<long>(theirs))
#define SAME_FIELD(Ours, own, Theirs, their)                      \
  static_assert(offsetof(Ours, own) == offsetof(Theirs, their) && \
                sizeof(Ours{}.own) == sizeof(Theirs{}.their))
