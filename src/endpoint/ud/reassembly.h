// Messages that have come in part, or before their turn.
#pragma once

#include <bitset>
#include <cstdint>
#include <vector>

#include "endpoint/memory/buffer_pool.h"
#include "endpoint/operation.h"
#include "endpoint/ud/datagram.h"

namespace roceway::endpoint {

// A message in a buffer of its own, which whoever has this gives back.
struct PooledMessage {
  Buffer* buffer = nullptr;
  std::size_t size = 0;

  [[nodiscard]] MutableBytes bytes() const noexcept { return buffer->memory.first(size); }
};

// The buffers for such messages, for all peers. No NIC knows them.
class ReassemblyPool {
 public:
  explicit ReassemblyPool(Memory& memory) noexcept
      : small_{memory, kSmall, 1U << kEngineRail},
        medium_{memory, kMedium, 1U << kEngineRail},
        large_{memory, kLargestBuffer, 1U << kEngineRail} {}

  // Whether only what cannot wait should be taken.
  [[nodiscard]] bool crowded() const noexcept {
    return small_.in_use() + medium_.in_use() + large_.in_use() >= 256;
  }
  [[nodiscard]] PooledMessage take(std::size_t size) noexcept;

 private:
  static constexpr std::size_t kSmall = 1024;
  static constexpr std::size_t kMedium = 16 * kSmall;

  BufferPool small_;
  BufferPool medium_;
  BufferPool large_;
};

class Reassembly {
 public:
  explicit Reassembly(ReassemblyPool& holding) noexcept : pool_{holding} {}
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
