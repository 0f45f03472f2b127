// A peer's packed key in the one word that UCT has for it.
#pragma once

#include <uct/api/uct.h>

#include <cstring>
#include <mutex>

#include "endpoint/memory/memory.h"

namespace roceway::uct {

// The copies of keys that do not fit in that word. UCT unpacks keys outside any memory domain and
// its lock.
struct KeyCopies {
  std::mutex mutex;
  Pool<endpoint::PackedKey> pool;

  static KeyCopies& all() {
    static auto* const instance = new KeyCopies;  // The keeper may outlive static objects.
    return *instance;
  }
};

// A key with only its first entry lies in the word itself, marked by the lowest bit. For any other,
// the word points to a copy.
inline ucs_status_t unpack_key(uct_component_h /*component*/, const void* packed, uct_rkey_t* word,
                               void** handle) noexcept {
  endpoint::PackedKey key{};
  std::memcpy(key.data(), packed, sizeof key);
  if (key == endpoint::PackedKey{key.front()}) {
    *handle = nullptr;
    *word = static_cast<uct_rkey_t>(key.front()) << 1 | 1;
  } else {
    const std::lock_guard hold{KeyCopies::all().mutex};
    *handle = KeyCopies::all().pool.make(key);
    *word = address_of(*handle);
  }
  return UCS_OK;
}

inline ucs_status_t release_key(uct_component_h /*component*/, uct_rkey_t /*word*/,
                                void* handle) noexcept {
  if (handle != nullptr) {
    const std::lock_guard hold{KeyCopies::all().mutex};
    KeyCopies::all().pool.destroy(static_cast<endpoint::PackedKey*>(handle));
  }
  return UCS_OK;
}

// An operation of no bytes may come with no key.
inline endpoint::PackedKey key_from(uct_rkey_t word) noexcept {
  if ((word & 1) != 0 || word == 0) return {static_cast<Rkey>(word >> 1)};
  return *reinterpret_cast<const endpoint::PackedKey*>(word);
}

inline ucs_status_t compare_keys(uct_component_h /*component*/, uct_rkey_t left, uct_rkey_t right,
                                 const void* /*options*/, int* order) noexcept {
  const endpoint::PackedKey first = key_from(left);
  const endpoint::PackedKey second = key_from(right);
  *order = std::memcmp(first.data(), second.data(), sizeof first);
  return UCS_OK;
}

}  // namespace roceway::uct
