// The memory in which the payloads of unexpected messages wait for their receives.
#pragma once

#include <algorithm>

#include "base/counters/counters.h"
#include "protocol/eager/credit.h"
#include "protocol/match/chain.h"

namespace roceway::protocol {

// Keeps the counter `unexpected_bytes` equal to the footprint of the chains that it has given out.
class EagerBuffers {
 public:
  EagerBuffers(BlockPool& blocks, Counters& counters) noexcept
      : blocks_{blocks}, counters_{counters} {}

  // Makes room for a payload of `size` bytes, which a Chain::Filler then brings.
  [[nodiscard]] Chain reserve(std::size_t size) {
    const Chain chain = Chain::reserve(blocks_, size);
    counters_.unexpected_bytes += payload_footprint(size);
    counters_.unexpected_bytes_peak.set(
        std::max(counters_.unexpected_bytes_peak.value(), counters_.unexpected_bytes.value()));
    return chain;
  }
  [[nodiscard]] Chain store(Bytes payload) {
    const Chain chain = reserve(payload.size());
    Chain::Filler{chain.first}.add(payload);
    return chain;
  }
  // Hands the whole payload to `take`, piece by piece, and frees the chain.
  template <typename Take>
  void consume(Chain& chain, Take take) noexcept {
    const std::size_t size = chain.size;
    chain.read(blocks_, size, take);
    counters_.unexpected_bytes -= payload_footprint(size);
  }

 private:
  BlockPool& blocks_;
  Counters& counters_;
};

}  // namespace roceway::protocol
