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
  // Returns false if the piece was not taken: for lack of room, unless it is `pressing`, or
  // because it contradicts an earlier one.
  [[nodiscard]] bool add(const Fragment& fragment, bool is_due);
  // Message `number` if it is whole, and else nothing. Forgets those before it.
  [[nodiscard]] PooledMessage take(std::uint32_t number) noexcept;

 private:
  struct Partial {
    std::uint32_t number = 0;
    std::size_t missing = 0;  // Units.
    PooledMessage held;
    std::bitset<kLargestBuffer / Fragment::kUnit + 1> units;
  };

  ReassemblyPool& pool_;
  std::vector<Partial> partials_;
};

}  // namespace roceway::endpoint
