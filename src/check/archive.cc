// An archive is the version in four little-endian bytes, so that any two releases can name each
// other's, and then one CBOR item. A structure is the array of its fields, without their names,
// because rank 0 collects the results of every host. A text is a byte string, because the name of
// a host or an interface need not be UTF-8.
#include "check/archive.h"

#include <limits>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "check/results.h"

namespace roceway::check {
namespace {

using Item = nlohmann::json;

struct Damaged : std::exception {};

void require(bool condition) {
  if (!condition) throw Damaged{};
}

Item byte_string(Bytes bytes) {
  const auto* const first = reinterpret_cast<const std::uint8_t*>(bytes.data());
  return Item::binary(std::vector<std::uint8_t>(first, first + bytes.size()));
}

template <typename T>
Item to_item(T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else if constexpr (std::is_same_v<T, std::string>) {
    return byte_string(std::as_bytes(std::span{value}));
  } else if constexpr (std::is_same_v<T, IpAddress>) {
    return byte_string(value.bytes());
  } else {
    Item array = Item::array();
    const auto add = [&array](auto&... values) { (array.push_back(to_item(values)), ...); };
    if constexpr (requires { value.begin(); }) {
      for (auto& element : value) add(element);
    } else {
      value.fields(add);
    }
    return array;
  }
}

// The library would convert between all kinds of number, and cut off a large one in silence.
template <typename T>
void from_item(const Item& item, T& value) {
  if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, double>) {
    require(item.type() == Item(value).type());
    item.get_to(value);
  } else if constexpr (std::is_unsigned_v<T>) {
    require(item.is_number_unsigned() &&
            item.get<std::uint64_t>() <= std::numeric_limits<T>::max());
    item.get_to(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    value.assign(item.get_binary().begin(), item.get_binary().end());
  } else if constexpr (std::is_same_v<T, IpAddress>) {
    const Bytes raw = std::as_bytes(std::span{item.get_binary()});
    require(raw.size() == 4 || raw.size() == 16);
    value = IpAddress{raw};
  } else if constexpr (requires { value.begin(); }) {
    require(item.is_array());
    for (const Item& element : item) from_item(element, value.emplace_back());
  } else {
    const auto read = [&item](auto&... fields) {
      require(item.is_array() && item.size() == sizeof...(fields));
      std::size_t index = 0;
      (from_item(item[index++], fields), ...);
    };
    value.fields(read);
  }
}

// The library's parser recurses once for each level of nesting and has no limit, so damaged bytes
// could overflow the stack. This walks the heads of the items (RFC 8949, section 3) beforehand, and
// lets only the kinds pass that save() writes.
void require_shallow(Bytes cbor) {
  enum MajorType : std::uint8_t { kUnsigned = 0, kByteString = 2, kArray = 4, kFloatOrBool = 7 };
  constexpr std::size_t kDeepest = 8;
  std::vector<std::uint64_t> items_left{1};  // In each array that is open.
  for (Reader in{cbor}; !items_left.empty();) {
    const auto head = in.raw<std::uint8_t>();
    const unsigned type = head >> 5;
    const unsigned info = head & 31U;
    require(in.ok() && info < 28 && items_left.size() <= kDeepest);
    require(type == kUnsigned || type == kByteString || type == kArray || type == kFloatOrBool);
    std::uint64_t argument = info < 24 ? info : 0;
    for (const std::byte byte : in.bytes(info < 24 ? 0 : 1U << (info - 24))) {
      argument = argument << 8 | std::to_integer<unsigned>(byte);
    }
    --items_left.back();
    if (type == kByteString) in.bytes(argument);
    if (type == kArray) items_left.push_back(argument);
    while (!items_left.empty() && items_left.back() == 0) items_left.pop_back();
  }
}

}  // namespace

template <typename T>
std::vector<std::byte> save(T value) {
  const std::vector<std::uint8_t> cbor = Item::to_cbor(to_item(value));
  std::vector<std::byte> bytes(sizeof kCheckVersion + cbor.size());
  Writer out{bytes.data()};
  out.raw(kCheckVersion);
  out.bytes(std::as_bytes(std::span{cbor}));
  return bytes;
}

template <typename T>
T load(Bytes bytes, const std::string& sender) {
  Reader in{bytes};
  if (const auto version = in.raw<std::uint32_t>(); version != kCheckVersion) {
    throw Error{sender + " runs version " + std::to_string(version) + " of the check, and not " +
                std::to_string(kCheckVersion) + "; install the same Roceway on every host"};
  }
  const std::string damaged = "what " + sender + " published through PMIx is damaged";
  try {
    require_shallow(in.rest());
    const auto* const first = reinterpret_cast<const std::uint8_t*>(in.rest().data());
    T value;
    from_item(Item::from_cbor(first, first + in.rest().size()), value);
    return value;
  } catch (const Damaged&) {
    throw Error{damaged};
  } catch (const Item::exception&) {
    throw Error{damaged};
  }
}

template std::vector<std::byte> save(HostInfo);
template HostInfo load(Bytes, const std::string&);
template std::vector<std::byte> save(Plan);
template Plan load(Bytes, const std::string&);
template std::vector<std::byte> save(HostResults);
template HostResults load(Bytes, const std::string&);

}  // namespace roceway::check
