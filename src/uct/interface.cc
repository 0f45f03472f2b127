#include "uct/interface.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "uct/endpoint_calls.h"

namespace roceway::uct {
namespace {

using endpoint::Address;

ucs_status_t query(uct_iface_h interface, uct_iface_attr_t* attributes) noexcept {
  *attributes = {};
  auto& can = attributes->cap;
  can.flags = UCT_IFACE_FLAG_CONNECT_TO_IFACE | UCT_IFACE_FLAG_CB_SYNC | UCT_IFACE_FLAG_PENDING |
              UCT_IFACE_FLAG_AM_SHORT | UCT_IFACE_FLAG_AM_BCOPY | UCT_IFACE_FLAG_PUT_SHORT |
              UCT_IFACE_FLAG_PUT_BCOPY | UCT_IFACE_FLAG_PUT_ZCOPY | UCT_IFACE_FLAG_GET_BCOPY |
              UCT_IFACE_FLAG_GET_ZCOPY | UCT_IFACE_FLAG_EP_CHECK |
              UCT_IFACE_FLAG_ERRHANDLE_PEER_FAILURE;
  // An owned interface has no events, as its owner's keeper does the sleeping.
  if (!Interface::from(interface).memory_domain().is_owned()) {
    can.event_flags =
        UCT_IFACE_FLAG_EVENT_SEND_COMP | UCT_IFACE_FLAG_EVENT_RECV | UCT_IFACE_FLAG_EVENT_FD;
  }
  // UCT_IFACE_FLAG_INTER_NODE, which older releases lack. Open MPI 5 uses only such interfaces
  // between hosts.
  can.flags |= UCS_BIT(54);
  can.am.max_short = Endpoint::kMaxShortMessage;
  can.put.max_short = Endpoint::kMaxShortPut;
  can.am.max_bcopy = Interface::from(interface).transport().max_message();
  can.put.max_bcopy = can.get.max_bcopy = Interface::from(interface).transport().max_copy();
  // An engine would copy a zero-copy message all the same, so only a host with NICs offers them.
  if (!Interface::from(interface).memory_domain().environment().host.nics().empty()) {
    can.flags |= UCT_IFACE_FLAG_AM_ZCOPY;
    can.am.max_zcopy = can.am.max_bcopy;
    can.am.max_hdr = Endpoint::kMaxHeader;
  }
  can.put.max_zcopy = can.get.max_zcopy = Interface::from(interface).max_zero_copy();
  can.am.max_iov = 4;  // UCP's header, the payload, the program's header and the reply's address.
  can.put.max_iov = can.get.max_iov = 1;
  can.am.opt_zcopy_align = can.put.opt_zcopy_align = can.get.opt_zcopy_align = 1;
  can.am.align_mtu = can.put.align_mtu = can.get.align_mtu = 1;
  // The target's processor applies atomics, whatever its device.
  can.flags |= UCT_IFACE_FLAG_ATOMIC_CPU;
  can.atomic32.op_flags = can.atomic64.op_flags =
      UCS_BIT(UCT_ATOMIC_OP_ADD) | UCS_BIT(UCT_ATOMIC_OP_AND) | UCS_BIT(UCT_ATOMIC_OP_OR) |
      UCS_BIT(UCT_ATOMIC_OP_XOR);
  can.atomic32.fop_flags = can.atomic64.fop_flags =
      can.atomic64.op_flags | UCS_BIT(UCT_ATOMIC_OP_SWAP) | UCS_BIT(UCT_ATOMIC_OP_CSWAP);
  attributes->device_addr_len = Address::kHostSize;
  attributes->iface_addr_len = Address::kSize;
  // Estimates by which UCP chooses between transports and protocols.
  attributes->overhead = 2e-6;
  attributes->latency = {3e-6, 0};
  attributes->bandwidth = {0, 3e9};
  attributes->max_num_eps = std::numeric_limits<std::size_t>::max();
  attributes->dev_num_paths = 1;
  return UCS_OK;
}

uct_iface_ops_t make_operations() noexcept {
  uct_iface_ops_t table{};
  fill_in_endpoint_calls(table);
  table.ep_create = [](const uct_ep_params_t* parameters, uct_ep_h* created) noexcept {
    return Interface::from(parameters->iface).create_endpoint(*parameters, created);
  };
  table.iface_accept = abi::kUnsupported;
  table.iface_reject = abi::kUnsupported;
  table.iface_tag_recv_zcopy = abi::kUnsupported;
  table.iface_tag_recv_cancel = abi::kUnsupported;
  table.iface_event_fd_get = [](uct_iface_h handle, int* descriptor) noexcept {
    return Interface::from(handle).get_event_descriptor(descriptor);
  };
  table.iface_event_arm = [](uct_iface_h handle, unsigned) noexcept {
    return Interface::from(handle).arm();
  };
  table.iface_flush = [](uct_iface_h handle, unsigned, uct_completion_t* completion) noexcept {
    return completion != nullptr ? UCS_ERR_UNSUPPORTED : Interface::from(handle).flush();
  };
  table.iface_fence = [](uct_iface_h handle, unsigned) noexcept {
    Interface::from(handle).fence();
    return UCS_OK;
  };
  table.iface_progress_enable = uct_base_iface_progress_enable;
  table.iface_progress_disable = uct_base_iface_progress_disable;
  table.iface_progress = [](uct_iface_h handle) noexcept {
    return Interface::from(handle).progress();
  };
  table.iface_close = [](uct_iface_h handle) noexcept {
    uct_base_iface_progress_disable(handle, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    const MemoryDomain::Guard guard{Interface::from(handle).memory_domain()};
    delete &Interface::from(handle);
  };
  table.iface_query = query;
  table.iface_get_device_address = [](uct_iface_h handle, uct_device_addr_t* out) noexcept {
    Interface::from(handle).transport().address().encode_host(
        std::span<std::byte, Address::kHostSize>{reinterpret_cast<std::byte*>(out),
                                                 Address::kHostSize});
    return UCS_OK;
  };
  table.iface_get_address = [](uct_iface_h handle, uct_iface_addr_t* out) noexcept {
    Interface::from(handle).transport().address().encode(
        std::span<std::byte, Address::kSize>{reinterpret_cast<std::byte*>(out), Address::kSize});
    return UCS_OK;
  };
  // Saying no would make UCP take another transport in silence. An endpoint finds out that its peer
  // is unreachable, and says why.
  table.iface_is_reachable = Returning<1>{};
  return table;
}

bool is_own_device(uct_iface_h handle, const uct_device_addr_t* device) noexcept {
  std::array<std::byte, Address::kHostSize> own{};
  Interface::from(handle).transport().address().encode_host(own);
  return std::memcmp(own.data(), device, own.size()) == 0;
}

bool leads_to(uct_ep_h handle, const uct_iface_addr_t* interface) noexcept {
  try {
    const Bytes encoded{reinterpret_cast<const std::byte*>(interface), Address::kSize};
    return Address::decode(encoded, {}).token == static_cast<Endpoint*>(handle)->peer();
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

void Interface::fill_in(abi::Calls& calls) noexcept {
  calls.is_own_device = is_own_device;
  calls.leads_to = leads_to;
}

Interface::Interface(MemoryDomain& memory_domain, uct_worker_h uct_worker,
                     const uct_iface_params_t& parameters)
    : abi::Interface{},
      memory_domain_{memory_domain},
      transport_{memory_domain.environment(), memory_domain.memory(), *this} {
  handle.ops = make_operations();
  abi::initialise(*this, memory_domain.tables(), memory_domain.handle(), uct_worker, parameters);
  memory_domain.add(*this);
}

Interface::~Interface() {
  while (!endpoints_.empty()) delete endpoints_.pop_front();
}

ucs_status_t Interface::create_endpoint(const uct_ep_params_t& parameters,
                                        uct_ep_h* created) noexcept {
  constexpr std::uint64_t kNeeded = UCT_EP_PARAM_FIELD_DEV_ADDR | UCT_EP_PARAM_FIELD_IFACE_ADDR;
  if ((parameters.field_mask & kNeeded) != kNeeded) return UCS_ERR_INVALID_PARAM;
  const Guard guard{*this};
  try {
    const Address peer = Address::decode(
        {reinterpret_cast<const std::byte*>(parameters.iface_addr), Address::kSize},
        {reinterpret_cast<const std::byte*>(parameters.dev_addr), Address::kHostSize});
    endpoint::Connection& connection = transport_.connect(peer);
    if (connection.failed()) {
      memory_domain_.report({connection.failure(), may_have_ended(connection.fault())});
      return UCS_ERR_UNREACHABLE;
    }
    auto* const endpoint = new Endpoint{*this, connection};
    endpoints_.push_back(*endpoint);
    *created = endpoint;
    return UCS_OK;
  } catch (const std::exception& error) {
    memory_domain_.report({error.what()});
    return UCS_ERR_INVALID_ADDR;
  }
}

unsigned Interface::progress() noexcept {
  const Guard guard{*this, true};
  keeper_acted_ = false;
  unsigned events = transport_.progress();
  if (!unreported_.empty() || !cancelled_.empty()) [[unlikely]] {
    events += report_failures();
    events += report_cancellations();
  }
  if (!blocked_.empty()) {
    List<Backlog, Blocked> turn;
    turn.append(blocked_);
    while (Backlog* const backlog = turn.pop_front()) events += backlog->endpoint.resume();
  }
  return events;
}

bool Interface::maintain() noexcept {
  const bool acted = transport_.maintain() != 0;
  keeper_acted_ = keeper_acted_ || acted;
  if (events_ && has_news()) events_->signal();
  return acted;
}

bool Interface::has_news() noexcept {
  if (keeper_acted_ || transport_.has_news() || !unreported_.empty() || !cancelled_.empty()) {
    return true;
  }
  for (const Backlog& backlog : blocked_) {
    if (backlog.endpoint.can_resume()) return true;
  }
  return false;
}

ucs_status_t Interface::get_event_descriptor(int* descriptor) noexcept {
  if (memory_domain_.is_owned()) return UCS_ERR_UNSUPPORTED;
  const Guard guard{*this};
  try {
    if (!events_) events_.emplace();
    *descriptor = events_->get();
    return UCS_OK;
  } catch (const std::exception& error) {
    memory_domain_.report({error.what()});
    return UCS_ERR_IO_ERROR;
  }
}

ucs_status_t Interface::arm() noexcept {
  int descriptor = -1;
  const Guard guard{*this};
  if (const ucs_status_t status = get_event_descriptor(&descriptor); status != UCS_OK)
    return status;
  if (has_news()) return UCS_ERR_BUSY;
  wakeups_.descriptors.clear();
  wakeups_.deadline = kNever;
  transport_.add_wakeups(wakeups_);
  if (wakeups_.deadline <= memory_domain_.environment().host.now()) return UCS_ERR_BUSY;
  events_->arm(wakeups_);
  return UCS_OK;
}

ucs_status_t Interface::flush() noexcept {
  const Guard guard{*this};
  ucs_status_t status = UCS_OK;
  for (Endpoint& endpoint : endpoints_) {
    const ucs_status_t own = endpoint.flush(nullptr);
    if (own == UCS_INPROGRESS || own == UCS_ERR_NO_RESOURCE) status = UCS_INPROGRESS;
  }
  return status;
}

void Interface::fence() noexcept {
  const Guard guard{*this};
  for (Endpoint& endpoint : endpoints_) endpoint.connection().fence();
}

void Interface::on_message(std::uint8_t id, MutableBytes data) noexcept {
  if (id >= handlers.size() || handlers[id].function == nullptr) [[unlikely]] {
    ++memory_domain_.environment().counters.dropped_stray;
    return;
  }
  const Unlocked unlocked{*this};
  // Without UCT_CB_PARAM_FLAG_DESC the handler cannot keep the buffer, so its result says nothing.
  handlers[id].function(handlers[id].argument, data.data(), data.size(), 0);
}

void Interface::on_scattered(std::uint8_t id, MutableBytes data, Scattered& pieces) noexcept {
  if (scattered_handler_ != nullptr && id == scattered_id_) {
    scattered_handler_(handlers[id].argument, data, pieces);
  } else {
    Listener::on_scattered(id, data, pieces);
  }
}

void Interface::on_failure(endpoint::Connection& connection) noexcept {
  for (Endpoint& endpoint : endpoints_) {
    if (&endpoint.connection() == &connection) unreported_.push_back(endpoint.backlog());
  }
}

// The error handler is called here and not in on_failure(), because it may destroy any endpoint.
unsigned Interface::report_failures() noexcept {
  unsigned count = 0;
  while (Backlog* const backlog = unreported_.pop_front()) {
    if (backlog->state != Backlog::State::kOpen) continue;
    ++count;
    Endpoint* const endpoint = &backlog->endpoint;
    const endpoint::Connection& connection = endpoint->connection();
    memory_domain_.report({connection.failure(), may_have_ended(connection.fault())});
    const Unlocked unlocked{*this};
    if (error_handler != nullptr) error_handler(error_argument, endpoint, Endpoint::kFailed);
  }
  return count;
}

// Calls the completions one at a time, because a completion may destroy any endpoint.
unsigned Interface::report_cancellations() noexcept {
  unsigned count = 0;
  List<Backlog, Cancelled> turn;
  turn.append(cancelled_);
  while (Backlog* const backlog = turn.front()) {
    if (backlog->endpoint.connection().is_stopping()) {
      cancelled_.push_back(*turn.pop_front());
    } else if (backlog->completions.empty()) {
      turn.pop_front()->state = Backlog::State::kCancelled;
      ++count;
    } else {
      backlog->endpoint.complete_cancelled();
      ++count;
    }
  }
  return count;
}

}  // namespace roceway::uct
