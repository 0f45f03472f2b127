#include "protocol/peer/worker_address.h"

#include <algorithm>

#include "base/error.h"
#include "endpoint/address.h"

namespace roceway::protocol {
namespace {

constexpr std::size_t kLongestField = 255;
constexpr std::size_t kLargestAddress =
    1 + 8 + 8 + sizeof(ProcessId) + sizeof(LocalAddress) + 10 * (1 + kLongestField);

template <typename Field>
void write_field(Writer& out, const Field& field) noexcept {
  const Bytes bytes = std::as_bytes(std::span{field}).first(std::min(field.size(), kLongestField));
  out.big_endian<1>(bytes.size());
  out.bytes(bytes);
}

template <typename Field>
void read_field(Reader& in, Field& field) {
  const Bytes bytes = in.bytes(in.big_endian<1>());
  field.resize(bytes.size());
  copy_bytes(reinterpret_cast<std::byte*>(field.data()), bytes);
}

}  // namespace

// In every wire version the address starts with the version and the host, so that a mismatch can be
// named.
std::vector<std::byte> WorkerAddress::encode() const {
  std::vector<std::byte> encoded(kLargestAddress);
  Writer out{encoded.data()};
  out.big_endian<1>(endpoint::kWireVersion);
  write_field(out, host);
  out.raw(name);
  out.raw(first_credit);
  out.raw(process);
  out.raw(socket);
  for (const IfaceAddress* const iface : {&network, &shared_memory, &single_copy}) {
    write_field(out, iface->transport);
    write_field(out, iface->device);
    write_field(out, iface->interface);
  }
  encoded.resize(out.size());
  return encoded;
}

WorkerAddress WorkerAddress::decode(Bytes encoded) {
  Reader in{encoded};
  WorkerAddress address;
  const unsigned version = in.big_endian<1>();
  read_field(in, address.host);
  endpoint::check_wire_version(version, address.host);
  address.name = in.raw<Name>();
  address.first_credit = in.raw<std::uint64_t>();
  address.process = in.raw<ProcessId>();
  address.socket = in.raw<LocalAddress>();
  for (IfaceAddress* const iface :
       {&address.network, &address.shared_memory, &address.single_copy}) {
    read_field(in, iface->transport);
    read_field(in, iface->device);
    read_field(in, iface->interface);
  }
  if (!in.ok()) throw Error{"the address that a rank on " + address.host + " published is damaged"};
  return address;
}

}  // namespace roceway::protocol
