// A peer's packed key in the one word that UCT has for it.
#pragma once

#include <uct/api/uct.h>

#include <cstring>
#include <new>

#include "endpoint/memory.h"

namespace roceway::uct {

// A key with only its first entry lies in the word itself, marked by the lowest bit, and costs no
// allocation. For any other, the word points to a copy.
inline ucs_status_t unpack_key(uct_component_h /*component*/, const void* packed, uct_rkey_t* word,
                               void** handle) noexcept {
  endpoint::PackedKey key{};
  std::memcpy(key.data(), packed, sizeof key);
  if (key == endpoint::PackedKey{key.front()}) {
    *handle = nullptr;
    *word = static_cast<uct_rkey_t>(key.front()) << 1 | 1;
    return UCS_OK;
  }
  *handle = new (std::nothrow) endpoint::PackedKey{key};
  *word = address_of(*handle);
  return *handle != nullptr ? UCS_OK : UCS_ERR_NO_MEMORY;
}

inline ucs_status_t release_key(uct_component_h /*component*/, uct_rkey_t /*word*/,
                                void* handle) noexcept {
  delete static_cast<endpoint::PackedKey*>(handle);
  return UCS_OK;
}

// An operation of no bytes may come with no key.
inline endpoint::PackedKey key_from(uct_rkey_t word) noexcept {
  if ((word & 1) != 0 || word == 0) return {static_cast<Rkey>(word >> 1)};
  return *reinterpret_cast<const endpoint::PackedKey*>(word);
}

}  // namespace roceway::uct
