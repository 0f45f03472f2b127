#include "device/verbs/nic.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <chrono>
#include <utility>

#include "base/error.h"
#include "device/memory/locked_memory.h"
#include "device/verbs/device.h"
#include "device/verbs/fork.h"

namespace roceway::verbs {
namespace {

using device::Access;

// More inline data would make every entry of a send queue larger.
constexpr std::uint32_t kInlineWanted = 192;
constexpr int kReadsWanted = 16;
constexpr std::size_t kSmallMessage = std::size_t{64} << 10;
// For a driver that leaves the largest message out, as MANA's does. No read is longer than this.
constexpr std::size_t kAssumedMessage = std::size_t{1} << 20;
// How long to wait for IBV_EVENT_QP_LAST_WQE_REACHED, which a driver may never give, and how often
// to look at the clock meanwhile.
constexpr Duration kLastReceiveWait = 10ms;
constexpr std::chrono::milliseconds kLastReceivePoll = 1ms;
// Any rank may send two datagrams before it has heard of its credit.
constexpr std::size_t kDatagramsOfARank = 2;
constexpr std::size_t kMostDatagramReceives = 4096;

// The completion queue is pinned, and gets an eighth of the limit on locked memory.
std::uint32_t pinnable_completions() noexcept {
  constexpr std::size_t kLargestEntry = 64;
  const std::size_t entries =
      device::raise_locked_memory_limit().value_or(SIZE_MAX) / 8 / kLargestEntry;
  // Providers add one entry, and then round up to a power of two.
  return static_cast<std::uint32_t>(
      std::bit_floor(std::clamp<std::size_t>(entries, 8192, INT32_MAX)) - 1);
}

std::uint8_t reads(int limit) noexcept {
  return static_cast<std::uint8_t>(std::clamp(limit, 1, kReadsWanted));
}

}  // namespace

void make_non_blocking(int descriptor) noexcept {
  fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) | O_NONBLOCK);
}

Nic::Nic(const device::NicPort& port, const device::NicOptions& options)
    : options_{options}, name_{port.name()}, port_{static_cast<std::uint8_t>(port.port)} {
  make_fork_safe(options.settings.log_level);
  const DeviceList list;
  for (ibv_device* const device : list.devices()) {
    if (port.device == ibv_get_device_name(device)) context_ = open_context(device);
  }
  if (!context_) throw Error{"it has disappeared"};
  make_non_blocking(context_->async_fd);
  protection_.reset(ibv_alloc_pd(context()));
  if (!protection_) refuse("make a protection domain", errno);
  read_limits();
  probe_queue_pairs();
  first_device_ = Nic::create_device();
  limits_.shared_queue = first_device_->capabilities().shared_receives != 0;
}

void Nic::read_limits() {
  ibv_device_attr device{};
  ibv_port_attr port{};
  if (const int error = ibv_query_device(context(), &device)) refuse("be queried", error);
  if (const int error = ibv_query_port(context(), port_, &port)) refuse("be queried", error);
  const NicLimits& masked = options_.settings.nic_limits;
  limits_ = {
      .shared_queue = device.max_srq > 0 && device.max_srq_wr > 0 && !masked.no_srq,
      .atomics = device.atomic_cap != IBV_ATOMIC_NONE && !masked.no_atomics,
      .datagrams = !masked.no_ud,
      .max_work = static_cast<std::uint32_t>(device.max_qp_wr),
      .max_shared_work = static_cast<std::uint32_t>(device.max_srq_wr),
      .max_completions =
          std::min(static_cast<std::uint32_t>(device.max_cqe), pinnable_completions()),
      .max_addresses = device.max_ah > 0 ? static_cast<std::uint32_t>(device.max_ah) : UINT32_MAX,
      .reads_served = reads(masked.one_read ? 1 : device.max_qp_rd_atom),
      .reads_started = reads(masked.one_read ? 1 : device.max_qp_init_rd_atom),
      .max_message = port.max_msg_sz != 0 ? port.max_msg_sz : kAssumedMessage,
      .gathers = device.max_sge >= 2};
  const std::size_t least = device::Capabilities{}.datagram_receives;
  const std::size_t most = device::has_ample_locked_memory()
                               ? std::min<std::size_t>({kMostDatagramReceives, limits_.max_work,
                                                        limits_.max_completions / 8})
                               : least;
  datagram_receives_ =
      std::max(least, std::min(std::bit_ceil(kDatagramsOfARank * options_.job_size), most));
  gids_ = {context(), port_, static_cast<unsigned>(port.gid_tbl_len)};
  if (masked.small_messages) limits_.max_message = std::min(limits_.max_message, kSmallMessage);
}

// No attribute tells the inline limit, nor whether there are UD queue pairs.
void Nic::probe_queue_pairs() {
  const CompletionQueue queue{ibv_create_cq(context(), 2, nullptr, nullptr, 0)};
  if (!queue) refuse("make a completion queue", errno);
  const auto most_inline = [&](ibv_qp_type type) -> std::optional<std::uint32_t> {
    for (std::uint32_t size = options_.settings.nic_limits.no_inline ? 0 : kInlineWanted;;
         size -= 32) {
      ibv_qp_init_attr wanted{};
      wanted.send_cq = wanted.recv_cq = queue.get();
      wanted.cap = {1, 1, 1, type == IBV_QPT_UD ? 2U : 1U, size};
      wanted.qp_type = type;
      if (QueuePairHandle{ibv_create_qp(protection(), &wanted)}) return size;
      if (size == 0) return std::nullopt;
    }
  };
  const auto connected = most_inline(IBV_QPT_RC);
  if (!connected) refuse("make a queue pair", errno);
  limits_.max_inline = *connected;
  const auto datagram = limits_.datagrams ? most_inline(IBV_QPT_UD) : std::nullopt;
  limits_.datagrams = datagram.has_value();
  limits_.max_inline_datagram = datagram.value_or(0);
}

void Nic::refuse(const std::string& what, int error) const {
  std::string text = "it cannot " + what + ": " + describe_errno(error);
  if (const auto limit = device::raise_locked_memory_limit(); limit && error == ENOMEM) {
    text += "; likely " + device::explain_locked_memory(0);
  }
  throw Error{text};
}

unsigned Nic::flags_for(Access access) const noexcept {
  const auto when = [access](Access wanted, unsigned flags) {
    return allows(access, wanted) ? flags : 0;
  };
  constexpr unsigned kWritten = IBV_ACCESS_LOCAL_WRITE;
  unsigned flags =
      when(Access::kLocalWrite, kWritten) | when(Access::kRemoteRead, IBV_ACCESS_REMOTE_READ) |
      when(Access::kRemoteWrite, kWritten | IBV_ACCESS_REMOTE_WRITE) |
      when(Access::kRemoteAtomic, limits_.atomics ? kWritten | IBV_ACCESS_REMOTE_ATOMIC : 0);
  // A program may poll what peers write, and then needs the bytes in order. Of all other data it
  // learns by a completion. libibverbs drops the flag for a kernel that does not know it.
  if (!allows(access, Access::kRemoteWrite) && !allows(access, Access::kRemoteAtomic)) {
    flags |= IBV_ACCESS_RELAXED_ORDERING;
  }
  return flags;
}

std::optional<device::Region> Nic::register_memory(MutableBytes memory, Access access) noexcept {
  return on_registered(dead_ ? nullptr : register_region(protection(), memory, flags_for(access)));
}

std::optional<device::Region> Nic::register_dma_buf(const DmaBuf& exported, MutableBytes memory,
                                                    Access access) noexcept {
  const auto region = on_registered(
      ibv_reg_dmabuf_mr(protection(), exported.offset, memory.size(), address_of(memory.data()),
                        exported.file.get(), static_cast<int>(flags_for(access))));
  // The empty region of a dead NIC would not tell a peer that the memory needs NICs.
  return region && region->handle != nullptr ? region : std::nullopt;
}

std::optional<device::Region> Nic::on_registered(ibv_mr* region) noexcept {
  if (region == nullptr) {
    read_events();
    return dead_ ? std::optional{device::Region{}} : std::nullopt;
  }
  ++options_.counters.registrations;
  return device::Region{device::Lkey{region->lkey}, Rkey{region->rkey}, region};
}

void Nic::deregister(const device::Region& region) noexcept {
  if (region.handle != nullptr) ibv_dereg_mr(static_cast<ibv_mr*>(region.handle));
}

device::Capabilities Nic::capabilities() const noexcept {
  return {.max_message = limits_.max_message,
          .atomics = limits_.atomics,
          .datagrams = limits_.datagrams,
          .gathers = limits_.gathers,
          .shared_receives = limits_.shared_queue ? Receives::kSpare : 0,
          .own_receives = limits_.shared_queue ? Receives::kReserved : Receives::kOwnDepth,
          .datagram_receives = datagram_receives_};
}

// A peer may have two paths to one NIC. The rest is for further flows, and for queue pairs that
// close beside their successors.
std::size_t Nic::most_queue_pairs() const noexcept {
  const Settings& settings = options_.settings;
  const std::size_t peers = settings.endpoints == EndpointUse::kRc
                                ? std::max(options_.job_size, kMostAutomaticRcPeers)
                                : settings.rc_peers.value_or(std::clamp(
                                      options_.job_size, kUsualRcPeers, kMostAutomaticRcPeers));
  return 2 * peers + 64;
}

std::unique_ptr<device::Device> Nic::create_device() {
  if (first_device_) return std::move(first_device_);
  auto device = std::make_unique<Device>(*this);
  devices_.push_back(*device);
  return device;
}

std::string Nic::describe(const IpAddress& address, device::RoceVersion version) const {
  const auto index = gids_.find(address, version);
  return name_ + (index ? ", GID " + std::to_string(*index) : ", no GID any more") + ", RoCE v" +
         std::to_string(static_cast<unsigned>(version));
}

ibv_ah_attr Nic::address(const device::Path& path, device::RoceVersion version) {
  read_events();  // An event may tell that the GIDs have changed.
  if (dead_) throw Error{"it has failed; see the kernel's log (dmesg)"};
  const auto index = gids_.find(path.local, version);
  // An address handle has only eight bits for the GID's index.
  if (!index || *index > 0xff) {
    gids_.forget();
    throw Error{"it has no GID for " + path.local.text() + "; likely the address was taken away"};
  }
  ibv_ah_attr address{};
  address.is_global = 1;
  address.port_num = port_;
  address.sl = options_.settings.service_level;
  copy_bytes(reinterpret_cast<std::byte*>(address.grh.dgid.raw), path.remote.ip.gid());
  address.grh.sgid_index = static_cast<std::uint8_t>(*index);
  address.grh.hop_limit = 64;
  address.grh.traffic_class = options_.traffic_class;
  address.grh.flow_label = static_cast<std::uint32_t>(1 + options_.random.next() % 0xf'ffff);
  return address;
}

void Nic::read_events() noexcept {
  for (ibv_async_event event{}; !dead_; ibv_ack_async_event(&event)) {
    if (ibv_get_async_event(context(), &event) != 0) {
      if (errno == EIO) die("the kernel has removed it");
      return;
    }
    on_event(event);
  }
}

// Destroying the queue pair before its event of the last receive may discard a completion, and its
// buffer with it.
void Nic::await_last_receive(const QueuePair& queue_pair) noexcept {
  const Instant end = std::chrono::steady_clock::now() + kLastReceiveWait;
  for (bool late = false; tells_last_receive_; late = std::chrono::steady_clock::now() >= end) {
    read_events();
    if (dead_ || queue_pair.has_had_last_receive()) return;
    tells_last_receive_ = !late;
    pollfd events{context()->async_fd, POLLIN, 0};
    if (!late) poll(&events, 1, kLastReceivePoll.count());
  }
}

void Nic::tell(const std::string& news) noexcept {
  ++options_.counters.nic_events;
  options_.log.warning(name_ + " on " + host_name() + ' ' + news);
}

void Nic::die(const std::string& cause) noexcept {
  dead_ = true;
  tell("has failed, and is not used any more: " + cause + "; see the kernel's log (dmesg)");
  for (Device& device : devices_) device.stop_all();
}

void Nic::on_event(const ibv_async_event& event) noexcept {
  const auto fail = [&event](device::CompletionStatus status) {
    static_cast<QueuePair*>(event.element.qp->qp_context)->on_failure(status);
  };
  switch (event.event_type) {
    case IBV_EVENT_QP_ACCESS_ERR:
      return fail(device::CompletionStatus::kRemoteAccess);
    case IBV_EVENT_QP_REQ_ERR:
      return fail(device::CompletionStatus::kInvalidRequest);
    case IBV_EVENT_QP_FATAL:
      return fail(device::CompletionStatus::kDeviceError);
    case IBV_EVENT_QP_LAST_WQE_REACHED:
      tells_last_receive_ = true;
      return static_cast<QueuePair*>(event.element.qp->qp_context)->on_last_receive();
    case IBV_EVENT_CQ_ERR:
    case IBV_EVENT_SRQ_ERR:
    case IBV_EVENT_DEVICE_FATAL:
      return die(ibv_event_type_str(event.event_type));
    case IBV_EVENT_GID_CHANGE:
      return gids_.forget();
    case IBV_EVENT_PORT_ERR:
    case IBV_EVENT_PORT_ACTIVE:
      if (event.element.port_num != port_) return;
      return tell(event.event_type == IBV_EVENT_PORT_ERR ? "has gone down" : "is up again");
    default:
      return;
  }
}

}  // namespace roceway::verbs

namespace roceway::device {

std::unique_ptr<Nic> open_nic(const NicPort& port, const NicOptions& options) {
  return std::make_unique<verbs::Nic>(port, options);
}

}  // namespace roceway::device
