// Puts, gets and atomics as messages, which the target's processor carries out once each. Puts and
// gets go as messages where there is no RC queue pair. Atomics always do, since a NIC's atomics
// cannot be replayed, and are not atomic with the processor's.
#pragma once

#include <cstdint>
#include <optional>

#include "device/engine/key_table.h"
#include "endpoint/operation.h"

namespace roceway::endpoint {

struct SoftwareRma {
  Operation::Kind kind = Operation::Kind::kWrite;
  std::uint8_t width = 0;  // The size of an atomic's word.
  // A reply quotes the ID of its request. A write gets no reply, so its ID is ignored.
  std::uint32_t request_id = 0;
  Rkey key{};
  std::uint64_t address = 0;
  std::uint64_t operand = 0;  // An atomic's operand, or a read's size.
  std::uint64_t compare = 0;
  Bytes data{};  // The payload of a write or a reply.

  [[nodiscard]] std::size_t size() const noexcept {
    return kMessageHeaderSize + kSoftwareRmaSize + data.size();
  }
  // Writes a whole message, but for the counts in its header.
  void encode(std::byte* out) const noexcept;
  [[nodiscard]] static std::optional<SoftwareRma> decode(Bytes message) noexcept;

  // write(), read() and apply() fail, and touch nothing, if the key does not allow the access.
  [[nodiscard]] bool write(const engine::KeyTable& keys) const noexcept;
  [[nodiscard]] std::optional<Bytes> read(const engine::KeyTable& keys) const noexcept;
  // Carries out an atomic, and returns the old value.
  [[nodiscard]] std::optional<std::uint64_t> apply(const engine::KeyTable& keys) const noexcept;
};

}  // namespace roceway::endpoint
