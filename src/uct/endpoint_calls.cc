#include "uct/endpoint_calls.h"

#include <array>
#include <cstring>

#include "uct/endpoint.h"
#include "uct/interface.h"
#include "uct/remote_key.h"

namespace roceway::uct {
namespace {

using endpoint::Operation;
using Kind = Operation::Kind;

// An endpoint, with its domain's lock held.
class Call {
 public:
  explicit Call(uct_ep_h handle) noexcept
      : endpoint_{static_cast<Endpoint&>(*handle)}, guard_{endpoint_.interface()} {}
  Endpoint* operator->() const noexcept { return &endpoint_; }

  void submit_remote(Operation& operation, std::uint64_t address, uct_rkey_t key) const noexcept {
    operation.remote_address = address;
    operation.key = key_from(key);
    endpoint_.connection().submit(operation);
  }

 private:
  Endpoint& endpoint_;
  Interface::Guard guard_;
};

Bytes bytes_at(const void* data, std::size_t size) noexcept {
  return {static_cast<const std::byte*>(data), size};
}

std::size_t size_of(std::span<const uct_iov_t> pieces) noexcept {
  std::size_t size = 0;
  for (const uct_iov_t& piece : pieces) size += piece.length * piece.count;
  return size;
}

void write_pieces(Writer out, std::span<const uct_iov_t> pieces) noexcept {
  for (const uct_iov_t& piece : pieces)
    out.bytes(bytes_at(piece.buffer, piece.length * piece.count));
}

// `fill` writes the message's `size` bytes.
template <typename Fill>
ucs_status_t send_short(uct_ep_h handle, std::uint8_t id, std::size_t size, Fill fill) noexcept {
  if (size > Endpoint::kMaxShortMessage) return UCS_ERR_INVALID_PARAM;
  const Call call{handle};
  std::byte* const place = call->may_start() ? call->connection().reserve(id, size) : nullptr;
  if (place == nullptr) [[unlikely]] {
    return call->rejection();
  }
  fill(Writer{place});
  call->connection().commit(size);
  return UCS_OK;
}

ucs_status_t am_short(uct_ep_h handle, std::uint8_t id, std::uint64_t header, const void* payload,
                      unsigned size) noexcept {
  return send_short(handle, id, sizeof header + size, [&](Writer out) {
    out.bytes(bytes_at(&header, sizeof header));
    out.bytes(bytes_at(payload, size));
  });
}

// Before 1.19, UCP passes up to four pieces whatever max_iov says.
ucs_status_t am_short_iov(uct_ep_h handle, std::uint8_t id, const uct_iov_t* first,
                          std::size_t count) noexcept {
  const std::span pieces{first, count};
  return send_short(handle, id, size_of(pieces), [&](Writer out) { write_pieces(out, pieces); });
}

std::size_t pack_unlocked(const Call& call, uct_pack_callback_t pack, std::byte* place,
                          void* argument) noexcept {
  const Interface::Unlocked unlocked{call->interface()};
  return pack(place, argument);
}

ssize_t am_bcopy(uct_ep_h handle, std::uint8_t id, uct_pack_callback_t pack, void* argument,
                 unsigned /*flags*/) noexcept {
  const Call call{handle};
  endpoint::Connection& connection = call->connection();
  endpoint::Buffer* const buffer = call->may_start() ? connection.reserve_largest() : nullptr;
  if (buffer == nullptr) return call->rejection();
  const std::size_t size =
      pack_unlocked(call, pack, endpoint::Connection::place_in(*buffer), argument);
  connection.commit(id, *buffer, size);
  return static_cast<ssize_t>(size);
}

ucs_status_t am_zcopy(uct_ep_h handle, std::uint8_t id, const void* header, unsigned header_size,
                      const uct_iov_t* first, std::size_t count, unsigned /*flags*/,
                      uct_completion_t* completion) noexcept {
  const std::span pieces{first, count};
  const std::size_t size = header_size + size_of(pieces);
  const Call call{handle};
  if (size > call->interface().transport().max_message()) return UCS_ERR_INVALID_PARAM;
  if (!call->may_start()) return call->rejection();
  endpoint::Connection& connection = call->connection();
  if (count != 1) {
    std::byte* const place = connection.reserve(id, size);
    if (place == nullptr) return call->rejection();
    copy_bytes(place, bytes_at(header, header_size));
    write_pieces(Writer{place + header_size}, pieces);
    connection.commit(size);
    return UCS_OK;
  }
  Operation* const operation =
      connection.prepare_send(id, bytes_at(header, header_size),
                              {static_cast<std::byte*>(first->buffer), size - header_size},
                              static_cast<const endpoint::Registration*>(first->memh));
  if (operation == nullptr) return call->rejection();
  operation->callback = call->callback_for(completion);
  connection.submit(*operation);
  return UCS_INPROGRESS;
}

ucs_status_t put_short(uct_ep_h handle, const void* data, unsigned size, std::uint64_t address,
                       uct_rkey_t key) noexcept {
  if (size > Endpoint::kMaxShortPut) return UCS_ERR_INVALID_PARAM;
  const Call call{handle};
  Operation* const operation = call->prepare(Kind::kWrite, size);
  if (operation == nullptr) return call->rejection();
  copy_bytes(operation->local.data(), bytes_at(data, size));
  call.submit_remote(*operation, address, key);
  return UCS_OK;
}

ssize_t put_bcopy(uct_ep_h handle, uct_pack_callback_t pack, void* argument, std::uint64_t address,
                  uct_rkey_t key) noexcept {
  const Call call{handle};
  Operation* const operation =
      call->prepare(Kind::kWrite, call->interface().transport().max_copy());
  if (operation == nullptr) return call->rejection();
  operation->local =
      operation->local.first(pack_unlocked(call, pack, operation->local.data(), argument));
  const auto size = static_cast<ssize_t>(operation->local.size());
  call.submit_remote(*operation, address, key);
  return size;
}

ucs_status_t get_bcopy(uct_ep_h handle, uct_unpack_callback_t unpack, void* argument,
                       std::size_t size, std::uint64_t address, uct_rkey_t key,
                       uct_completion_t* completion) noexcept {
  const Call call{handle};
  if (size > call->interface().transport().max_copy()) return UCS_ERR_INVALID_PARAM;
  Operation* const operation = call->prepare(Kind::kRead, size);
  if (operation == nullptr) return call->rejection();
  operation->callback = call->callback_for(completion);
  operation->callback.unpack = unpack;
  operation->callback.unpack_argument = argument;
  call.submit_remote(*operation, address, key);
  return UCS_INPROGRESS;
}

template <Kind Direction>
ucs_status_t zero_copy(uct_ep_h handle, const uct_iov_t* pieces, std::size_t count,
                       std::uint64_t address, uct_rkey_t key,
                       uct_completion_t* completion) noexcept {
  if (count == 0) return UCS_OK;
  const MutableBytes memory{static_cast<std::byte*>(pieces->buffer),
                            pieces->length * pieces->count};
  const Call call{handle};
  if (count > 1 || memory.size() > call->interface().max_zero_copy()) return UCS_ERR_INVALID_PARAM;
  Operation* const operation =
      call->prepare(Direction, memory, static_cast<const endpoint::Registration*>(pieces->memh));
  if (operation == nullptr) return call->rejection();
  operation->callback = call->callback_for(completion);
  call.submit_remote(*operation, address, key);
  return UCS_INPROGRESS;
}

// With no `result`, nobody waits for the operation.
template <typename Word>
ucs_status_t atomic(uct_ep_h handle, Kind kind, Word operand, Word compare, std::uint64_t address,
                    uct_rkey_t key, Word* result, uct_completion_t* completion) noexcept {
  const Call call{handle};
  Operation* const operation = call->prepare(kind, sizeof *result);
  if (operation == nullptr) return call->rejection();
  operation->operand = operand;
  operation->compare = compare;
  if (result != nullptr) {
    operation->callback = call->callback_for(completion);
    operation->callback.unpack = [](void* to, const void* from, std::size_t size) {
      std::memcpy(to, from, size);
    };
    operation->callback.unpack_argument = result;
  }
  call.submit_remote(*operation, address, key);
  return result != nullptr ? UCS_INPROGRESS : UCS_OK;
}

template <typename Word>
ucs_status_t fetch(uct_ep_h handle, unsigned opcode, Word value, Word* result,
                   std::uint64_t address, uct_rkey_t key, uct_completion_t* completion) noexcept {
  static_assert(UCT_ATOMIC_OP_ADD == 0 && UCT_ATOMIC_OP_AND == 1 && UCT_ATOMIC_OP_OR == 2 &&
                UCT_ATOMIC_OP_XOR == 3 && UCT_ATOMIC_OP_SWAP == 4);
  constexpr std::array kKinds{Kind::kFetchAdd, Kind::kFetchAnd, Kind::kFetchOr, Kind::kFetchXor,
                              Kind::kSwap};
  if (opcode >= kKinds.size()) return UCS_ERR_UNSUPPORTED;
  return atomic<Word>(handle, kKinds[opcode], value, 0, address, key, result, completion);
}

template <typename Word>
ucs_status_t post(uct_ep_h handle, unsigned opcode, Word value, std::uint64_t address,
                  uct_rkey_t key) noexcept {
  return fetch<Word>(handle, opcode, value, nullptr, address, key, nullptr);
}

template <typename Word>
ucs_status_t compare_swap(uct_ep_h handle, Word compare, Word swap, std::uint64_t address,
                          uct_rkey_t key, Word* result, uct_completion_t* completion) noexcept {
  return atomic(handle, Kind::kCompareSwap, swap, compare, address, key, result, completion);
}

void fill_in_unsupported(uct_iface_ops_t& table) noexcept {
  table.ep_get_short = abi::kUnsupported;
  table.ep_connect = abi::kUnsupported;
  table.ep_disconnect = abi::kUnsupported;
  table.cm_ep_conn_notify = abi::kUnsupported;
  table.ep_get_address = abi::kUnsupported;
  table.ep_connect_to_ep = abi::kUnsupported;
}

}  // namespace

void fill_in_endpoint_calls(uct_iface_ops_t& table) noexcept {
  fill_in_unsupported(table);
  table.ep_am_short = am_short;
  table.ep_am_short_iov = am_short_iov;
  table.ep_am_bcopy = am_bcopy;
  table.ep_am_zcopy = am_zcopy;
  table.ep_put_short = put_short;
  table.ep_put_bcopy = put_bcopy;
  table.ep_put_zcopy = zero_copy<Kind::kWrite>;
  table.ep_get_bcopy = get_bcopy;
  table.ep_get_zcopy = zero_copy<Kind::kRead>;
  table.ep_atomic32_fetch = fetch<std::uint32_t>;
  table.ep_atomic64_fetch = fetch<std::uint64_t>;
  table.ep_atomic32_post = post<std::uint32_t>;
  table.ep_atomic64_post = post<std::uint64_t>;
  table.ep_atomic_cswap32 = compare_swap<std::uint32_t>;
  table.ep_atomic_cswap64 = compare_swap<std::uint64_t>;
  table.ep_pending_add = [](uct_ep_h handle, uct_pending_req_t* request, unsigned) noexcept {
    const Call call{handle};
    return call->add_pending(request);
  };
  table.ep_pending_purge = [](uct_ep_h handle, uct_pending_purge_callback_t function,
                              void* argument) noexcept {
    const Call call{handle};
    call->purge_pending(function, argument);
  };
  table.ep_flush = [](uct_ep_h handle, unsigned flags, uct_completion_t* completion) noexcept {
    const Call call{handle};
    return (flags & UCT_FLUSH_FLAG_CANCEL) != 0 ? call->cancel(completion)
                                                : call->flush(completion);
  };
  table.ep_fence = [](uct_ep_h handle, unsigned) noexcept {
    const Call call{handle};
    call->connection().fence();
    return UCS_OK;
  };
  table.ep_check = [](uct_ep_h handle, unsigned, uct_completion_t* completion) noexcept {
    if (completion != nullptr) return UCS_ERR_UNSUPPORTED;
    const Call call{handle};
    call->connection().check();
    return UCS_OK;
  };
  table.ep_destroy = [](uct_ep_h handle) noexcept {
    const Call call{handle};
    // An owner destroys its endpoints only as it closes the interface.
    if (!call->interface().memory_domain().is_owned()) {
      call->connection().cancel(static_cast<Endpoint*>(handle));
    }
    delete static_cast<Endpoint*>(handle);
  };
}

}  // namespace roceway::uct
