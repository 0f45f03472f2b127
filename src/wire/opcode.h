// The opcodes of the base transport header, and what each says about its packet.
#pragma once

#include <array>
#include <cstdint>

namespace roceway::wire {

enum class Opcode : std::uint8_t {
  kSendFirst = 0x00,
  kSendMiddle = 0x01,
  kSendLast = 0x02,
  kSendLastImmediate = 0x03,
  kSendOnly = 0x04,
  kSendOnlyImmediate = 0x05,
  kWriteFirst = 0x06,
  kWriteMiddle = 0x07,
  kWriteLast = 0x08,
  kWriteLastImmediate = 0x09,
  kWriteOnly = 0x0a,
  kWriteOnlyImmediate = 0x0b,
  kReadRequest = 0x0c,
  kReadResponseFirst = 0x0d,
  kReadResponseMiddle = 0x0e,
  kReadResponseLast = 0x0f,
  kReadResponseOnly = 0x10,
  kAcknowledge = 0x11,
  kAtomicAcknowledge = 0x12,
  kCompareSwap = 0x13,
  kFetchAdd = 0x14,
  kDatagram = 0x64,
  kDatagramImmediate = 0x65,
  kCongestionNotification = 0x81,
};

enum class Operation : std::uint8_t {
  kUnknown,
  kSend,
  kWrite,
  kRead,
  kAtomic,
  kReadResponse,
  kAcknowledge,
  kAtomicAcknowledge,
  kDatagram,
  kCongestionNotification,
};

struct OpcodeTraits {
  // The extension headers, in the order in which they follow the BTH.
  static constexpr unsigned kDeth = 1U << 0;
  static constexpr unsigned kReth = 1U << 1;
  static constexpr unsigned kAtomicEth = 1U << 2;
  static constexpr unsigned kAeth = 1U << 3;
  static constexpr unsigned kAtomicAckEth = 1U << 4;
  static constexpr unsigned kImmediate = 1U << 5;
  static constexpr unsigned kCnpReserved = 1U << 6;
  // The packet's place in its message.
  static constexpr unsigned kFirst = 1U << 7;
  static constexpr unsigned kLast = 1U << 8;
  static constexpr unsigned kOnly = kFirst | kLast;
  static constexpr unsigned kPayload = 1U << 9;

  Operation operation = Operation::kUnknown;
  std::uint8_t header_size = 0;  // With the BTH.
  std::uint16_t flags = 0;

  [[nodiscard]] constexpr bool has(unsigned flag) const noexcept { return (flags & flag) != 0; }
};

inline constexpr std::array<OpcodeTraits, 256> kOpcodeTraits = [] {
  using T = OpcodeTraits;
  std::array<T, 256> table{};
  const auto add = [&table](Opcode opcode, Operation operation, unsigned flags) {
    constexpr std::array<unsigned, 7> kSizes{8, 16, 28, 4, 8, 4, 16};
    unsigned size = 12;
    for (unsigned i = 0; i < kSizes.size(); ++i) size += (flags >> i & 1) * kSizes[i];
    table[static_cast<std::uint8_t>(opcode)] = {operation, static_cast<std::uint8_t>(size),
                                                static_cast<std::uint16_t>(flags)};
  };
  const auto add_data = [&add](Opcode opcode, Operation operation, unsigned flags) {
    add(opcode, operation, flags | T::kPayload);
  };
  add_data(Opcode::kSendFirst, Operation::kSend, T::kFirst);
  add_data(Opcode::kSendMiddle, Operation::kSend, 0);
  add_data(Opcode::kSendLast, Operation::kSend, T::kLast);
  add_data(Opcode::kSendLastImmediate, Operation::kSend, T::kLast | T::kImmediate);
  add_data(Opcode::kSendOnly, Operation::kSend, T::kOnly);
  add_data(Opcode::kSendOnlyImmediate, Operation::kSend, T::kOnly | T::kImmediate);
  add_data(Opcode::kWriteFirst, Operation::kWrite, T::kFirst | T::kReth);
  add_data(Opcode::kWriteMiddle, Operation::kWrite, 0);
  add_data(Opcode::kWriteLast, Operation::kWrite, T::kLast);
  add_data(Opcode::kWriteLastImmediate, Operation::kWrite, T::kLast | T::kImmediate);
  add_data(Opcode::kWriteOnly, Operation::kWrite, T::kOnly | T::kReth);
  add_data(Opcode::kWriteOnlyImmediate, Operation::kWrite, T::kOnly | T::kReth | T::kImmediate);
  add(Opcode::kReadRequest, Operation::kRead, T::kOnly | T::kReth);
  add_data(Opcode::kReadResponseFirst, Operation::kReadResponse, T::kFirst | T::kAeth);
  add_data(Opcode::kReadResponseMiddle, Operation::kReadResponse, 0);
  add_data(Opcode::kReadResponseLast, Operation::kReadResponse, T::kLast | T::kAeth);
  add_data(Opcode::kReadResponseOnly, Operation::kReadResponse, T::kOnly | T::kAeth);
  // An ACK has a payload only between two engines: see ack_extension.h.
  add_data(Opcode::kAcknowledge, Operation::kAcknowledge, T::kOnly | T::kAeth);
  add(Opcode::kAtomicAcknowledge, Operation::kAtomicAcknowledge,
      T::kOnly | T::kAeth | T::kAtomicAckEth);
  add(Opcode::kCompareSwap, Operation::kAtomic, T::kOnly | T::kAtomicEth);
  add(Opcode::kFetchAdd, Operation::kAtomic, T::kOnly | T::kAtomicEth);
  add_data(Opcode::kDatagram, Operation::kDatagram, T::kOnly | T::kDeth);
  add_data(Opcode::kDatagramImmediate, Operation::kDatagram, T::kOnly | T::kDeth | T::kImmediate);
  add(Opcode::kCongestionNotification, Operation::kCongestionNotification,
      T::kOnly | T::kCnpReserved);
  return table;
}();

constexpr OpcodeTraits traits(Opcode opcode) noexcept {
  return kOpcodeTraits[static_cast<std::uint8_t>(opcode)];
}

// The opcode of a packet of a send (`base` is kSendFirst) or of a write (kWriteFirst).
constexpr Opcode request_opcode(Opcode base, bool first, bool last, bool immediate) noexcept {
  const unsigned ending = (first ? 4U : 2U) + (immediate ? 1U : 0U);
  const unsigned going_on = first ? 0U : 1U;
  return static_cast<Opcode>(static_cast<unsigned>(base) + (last ? ending : going_on));
}

constexpr Opcode read_response_opcode(bool first, bool last) noexcept {
  if (first) return last ? Opcode::kReadResponseOnly : Opcode::kReadResponseFirst;
  return last ? Opcode::kReadResponseLast : Opcode::kReadResponseMiddle;
}

}  // namespace roceway::wire
