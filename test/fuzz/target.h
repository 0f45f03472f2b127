// What a fuzz target is.
#pragma once

#include <cstdlib>
#include <span>
#include <vector>

#include "base/bytes.h"

namespace roceway::fuzz {

using Data = std::vector<std::byte>;

struct Target {
  const char* name;
  // Returns whether the parser accepted the input. It aborts if a promise is broken.
  bool (*run)(Bytes input);
  // The seeds are made by the product's own encoders, so that they follow the formats. `run` must
  // accept each.
  std::vector<Data> (*seeds)();
};

[[nodiscard]] std::span<const Target> stateful_targets();

inline void require(bool promise) {
  if (!promise) std::abort();
}

// What `encode` writes, given room for the largest packet. It returns the size.
template <typename Encode>
[[nodiscard]] Data encoded(Encode encode) {
  Data data(8192);
  data.resize(encode(data.data()));
  return data;
}

}  // namespace roceway::fuzz
