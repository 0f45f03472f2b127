#include "endpoint/send/software_rma.h"

#include <atomic>

namespace roceway::endpoint {
namespace {

using device::Access;
using Kind = Operation::Kind;

template <typename Word>
std::uint64_t apply_to(std::byte* place, const SoftwareRma& software_rma) noexcept {
  const std::atomic_ref<Word> word{*reinterpret_cast<Word*>(place)};
  const auto operand = static_cast<Word>(software_rma.operand);
  switch (software_rma.kind) {
    case Kind::kFetchAdd:
      return word.fetch_add(operand);
    case Kind::kFetchAnd:
      return word.fetch_and(operand);
    case Kind::kFetchOr:
      return word.fetch_or(operand);
    case Kind::kFetchXor:
      return word.fetch_xor(operand);
    case Kind::kSwap:
      return word.exchange(operand);
    default:
      auto old = static_cast<Word>(software_rma.compare);
      word.compare_exchange_strong(old, operand);
      return old;
  }
}

}  // namespace

void SoftwareRma::encode(std::byte* out) const noexcept {
  MessageHeader::write_type(out, width, static_cast<std::uint8_t>(kind));
  MessageHeader::write_counts(out, 0, 0);
  Writer writer{out + kMessageHeaderSize};
  writer.big_endian<4>(request_id);
  writer.big_endian<4>(static_cast<std::uint32_t>(key));
  writer.big_endian<8>(address);
  writer.big_endian<8>(operand);
  writer.big_endian<8>(compare);
  writer.bytes(data);
}

std::optional<SoftwareRma> SoftwareRma::decode(Bytes message) noexcept {
  Reader in{message};
  SoftwareRma software_rma;
  const MessageHeader header = MessageHeader::read(in.bytes(kMessageHeaderSize));
  software_rma.kind = Kind{header.kind};
  software_rma.width = header.id;
  software_rma.request_id = in.big_endian<4>();
  software_rma.key = Rkey{in.big_endian<4>()};
  software_rma.address = in.big_endian<8>();
  software_rma.operand = in.big_endian<8>();
  software_rma.compare = in.big_endian<8>();
  software_rma.data = in.rest();
  const bool known = software_rma.kind >= Kind::kWrite && software_rma.kind <= Kind::kReply;
  const bool fits = software_rma.kind != Kind::kRead || software_rma.operand <= kMaxMessage;
  return in.ok() && known && fits ? std::optional{software_rma} : std::nullopt;
}

bool SoftwareRma::write(const engine::KeyTable& keys) const noexcept {
  if (data.empty()) return true;
  std::byte* const place = keys.find(key, address, data.size(), Access::kRemoteWrite);
  if (place != nullptr) copy_bytes(place, data);
  return place != nullptr;
}

std::optional<Bytes> SoftwareRma::read(const engine::KeyTable& keys) const noexcept {
  if (operand == 0) return Bytes{};
  const std::byte* const place = keys.find(key, address, operand, Access::kRemoteRead);
  return place != nullptr ? std::optional{Bytes{place, operand}} : std::nullopt;
}

std::optional<std::uint64_t> SoftwareRma::apply(const engine::KeyTable& keys) const noexcept {
  if ((width != 4 && width != 8) || address % width != 0) return std::nullopt;
  std::byte* const place = keys.find(key, address, width, Access::kRemoteAtomic);
  if (place == nullptr) return std::nullopt;
  return width == 4 ? apply_to<std::uint32_t>(place, *this) : apply_to<std::uint64_t>(place, *this);
}

}  // namespace roceway::endpoint
