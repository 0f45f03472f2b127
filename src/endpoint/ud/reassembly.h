// Messages that have come in part, or before their turn.
#pragma once

#include <bitset>
#include <cstdint>
#include <vector>

#include "endpoint/memory/reassembly_pool.h"
#include "endpoint/ud/datagram.h"

namespace roceway::endpoint {

class Reassembly {
 public:
  explicit Reassembly(ReassemblyPool& pool) noexcept : pool_{pool} {}
  Reassembly(const Reassembly&) = delete;
  Reassembly& operator=(const Reassembly&) = delete;
  ~Reassembly();

  [[nodiscard]] bool empty() const noexcept { return partials_.empty(); }
  // Returns false if the fragment was not taken: for lack of room, unless its message `is_due`, or
  // because it contradicts an earlier fragment.
  [[nodiscard]] bool add(const Fragment& fragment, bool is_due);
  // Returns message `number` if it is whole, and otherwise no buffer. Forgets all earlier messages.
  [[nodiscard]] PooledMessage take(std::uint32_t number) noexcept;

 private:
  struct Partial {
    std::uint32_t number = 0;
    std::size_t missing = 0;  // Counted in Fragment::kUnit.
    PooledMessage held;
    std::bitset<kLargestBuffer / Fragment::kUnit + 1> units;
  };

  ReassemblyPool& pool_;
  std::vector<Partial> partials_;
};

}  // namespace roceway::endpoint
