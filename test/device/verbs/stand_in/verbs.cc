// Takes the place of libibverbs' functions, in a program that is linked with this or preloads it.
// Inline functions call through a context's tables, which are changed as it is opened.
#include <infiniband/verbs.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <thread>
#include <utility>

#include "test/device/verbs/stand_in/nic.h"
#include "test/device/verbs/stand_in/real.h"

namespace roceway::test::stand_in {
namespace {

constexpr std::uint32_t kLoopbackIndex = 1;
constexpr std::uint32_t kForeignGidsFrom = 200;
constexpr std::uint8_t kFourLanes = 2;

struct Nics {
  std::recursive_mutex mutex;
  std::map<const ibv_context*, Nic> by_context;
  std::set<const ibv_pd*> parent_domains;
  decltype(verbs_context::query_port) query_port = nullptr;
  decltype(verbs_context::create_qp_ex) create_qp_ex = nullptr;
  bool announced = false;
};

// The table is never destroyed, since a program may close its devices as it exits.
Nics& nics() {
  static auto* const all = new Nics;
  return *all;
}

// The NIC of a context, locked for the length of a call. Meanwhile the context has its own
// descriptor for events.
class Held {
 public:
  explicit Held(ibv_context* context)
      : context_{context}, nic_{nic_of(context)}, descriptor_{context->async_fd} {
    if (nic_ != nullptr) context->async_fd = nic_->events.real_descriptor();
  }
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() { context_->async_fd = descriptor_; }

  explicit operator bool() const noexcept { return nic_ != nullptr; }
  Nic* operator->() const noexcept { return nic_; }
  [[nodiscard]] bool is_dead() const noexcept { return nic_ != nullptr && nic_->is_dead(); }

 private:
  std::lock_guard<std::recursive_mutex> lock_{nics().mutex};
  ibv_context* context_;
  Nic* nic_;
  int descriptor_;
};

// libibverbs must not count an event that the kernel has not given.
thread_local bool last_event_was_made_up = false;

std::nullptr_t refuse(int error) {
  errno = error;
  return nullptr;
}

Forking forking() { return chosen_for("").value_or(Profile{}).forking; }

int query_port(ibv_context* context, std::uint8_t number, ibv_port_attr* port, std::size_t size) {
  const Held nic{context};
  if (nic.is_dead()) return EIO;
  ++nic->tally.queries;
  std::this_thread::sleep_for(nic->profile.port_query);
  if (const int error = nics().query_port(context, number, port, size)) return error;
  if (!nic->profile.tells_largest_message) port->max_msg_sz = 0;
  if (nic->profile.infiniband) port->link_layer = IBV_LINK_LAYER_INFINIBAND;
  if (nic->profile.lane_speed != 0) {
    port->active_speed = nic->profile.lane_speed;
    port->active_width = kFourLanes;
  }
  return 0;
}

int post_send(ibv_qp* handle, ibv_send_wr* first, ibv_send_wr** refused) {
  const Held nic{handle->context};
  // By this a script knows that the library was loaded, and that the NIC carried something.
  if (!std::exchange(nics().announced, true) && std::getenv("STAND_IN") != nullptr) {
    std::fprintf(stderr, "stand-in: %s sends\n", nic->profile.name);
  }
  return nic->post_send(handle, first, refused);
}

int poll_cq(ibv_cq* queue, int most, ibv_wc* completions) {
  return Held { queue->context } -> poll_cq(queue, most, completions);
}

ibv_pd* alloc_parent_domain(ibv_context* context, ibv_parent_domain_init_attr* attributes) {
  const Held nic{context};
  if (attributes->td == nullptr) return refuse(EINVAL);
  auto* const parent = new ibv_pd{*attributes->pd};
  nics().parent_domains.insert(parent);
  return parent;
}

void count_queue(const Held& nic, const ibv_pd* domain) {
  if (!nics().parent_domains.contains(domain)) ++nic->tally.queues_outside_a_thread_domain;
}

ibv_qp* create_qp_ex(ibv_context* context, ibv_qp_init_attr_ex* wanted) {
  const Held nic{context};
  if (!nic->profile.extended_posts) return refuse(EOPNOTSUPP);
  count_queue(nic, wanted->pd);
  ibv_qp* const handle = nics().create_qp_ex(context, wanted);
  if (handle != nullptr) nic->add_extended(handle, wanted->cap.max_inline_data);
  return handle;
}

void change_tables(ibv_context& context, const Profile& profile) {
  context.ops.post_send = post_send;
  context.ops.poll_cq = poll_cq;
  verbs_context& extended = *verbs_get_ctx(&context);
  nics().query_port = std::exchange(extended.query_port, query_port);
  nics().create_qp_ex = std::exchange(extended.create_qp_ex, create_qp_ex);
  if (!profile.thread_domains) return;
  extended.alloc_td = [](ibv_context* owner, ibv_td_init_attr*) { return new ibv_td{owner}; };
  extended.dealloc_td = [](ibv_td* domain) {
    delete domain;
    return 0;
  };
  extended.alloc_parent_domain = alloc_parent_domain;
}

// As libibverbs does where it must, in pages of the ordinary size. They are given back at once.
bool can_hide(void* start, std::size_t size) {
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(start) % getpagesize();
  void* const first_page = static_cast<char*>(start) - offset;
  return madvise(first_page, offset + size, MADV_DONTFORK) == 0 &&
         madvise(first_page, offset + size, MADV_DOFORK) == 0;
}

}  // namespace

Nic* nic_of(const ibv_context* context) {
  const std::lock_guard hold{nics().mutex};
  const auto found = nics().by_context.find(context);
  return found != nics().by_context.end() ? &found->second : nullptr;
}

}  // namespace roceway::test::stand_in

using namespace roceway::test::stand_in;

[[gnu::visibility("default")]] ibv_context* ibv_open_device(ibv_device* device) {
  ibv_context* const context = real(ibv_open_device, "ibv_open_device")(device);
  const std::optional<Profile> profile = chosen_for(device->name);
  if (context == nullptr || !profile) return context;
  const std::lock_guard hold{nics().mutex};
  nics().by_context.try_emplace(context, *context, *profile);
  change_tables(*context, *profile);
  return context;
}

[[gnu::visibility("default")]] int ibv_close_device(ibv_context* context) {
  const std::lock_guard hold{nics().mutex};
  nics().by_context.erase(context);
  return real(ibv_close_device, "ibv_close_device")(context);
}

[[gnu::visibility("default")]] int ibv_query_device(ibv_context* context, ibv_device_attr* device) {
  const Held nic{context};
  const int error = real(ibv_query_device, "ibv_query_device")(context, device);
  if (nic && !nic->profile.shared_queues) device->max_srq = device->max_srq_wr = 0;
  return error;
}

// NOLINTNEXTLINE(readability-identifier-naming)
[[gnu::visibility("default")]] ssize_t _ibv_query_gid_table(ibv_context* context,
                                                            ibv_gid_entry* entries,
                                                            std::size_t most, std::uint32_t flags,
                                                            std::size_t entry_size) {
  const Held nic{context};
  ssize_t count =
      real(_ibv_query_gid_table, "_ibv_query_gid_table")(context, entries, most, flags, entry_size);
  if (!nic || count < 0) return count;
  ++nic->tally.queries;
  if (nic.is_dead() || nic->profile.gid_table_fails) return nic.is_dead() ? -EIO : -ENODEV;
  const std::span own{entries, static_cast<std::size_t>(count)};
  for (ibv_gid_entry& entry : own) {
    if (nic->profile.v1_alone) entry.gid_type = IBV_GID_TYPE_ROCE_V1;
  }
  if (!nic->profile.foreign_gids) return count;
  if (2 * own.size() > most) return -EINVAL;
  std::ranges::copy(own, entries + count);
  for (ibv_gid_entry& foreign : own) {
    foreign.gid_index += kForeignGidsFrom;
    foreign.ndev_ifindex = kLoopbackIndex;
  }
  return 2 * count;
}

[[gnu::visibility("default")]] int ibv_get_async_event(ibv_context* context,
                                                       ibv_async_event* event) {
  const Held nic{context};
  const auto made_up = nic ? nic->events.take_made_up() : std::nullopt;
  last_event_was_made_up = made_up.has_value();
  if (made_up) {
    *event = *made_up;
    return 0;
  }
  // Linux 6.12's Soft-RoCE announces the last receive itself, and so before the stand-in has let
  // that receive complete.
  const bool hides_last_receive = nic && nic->profile.flush != Flush::kAtOnce;
  for (;; real(ibv_ack_async_event, "ibv_ack_async_event")(event)) {
    const int result = real(ibv_get_async_event, "ibv_get_async_event")(context, event);
    if (result != 0 || !hides_last_receive || event->event_type != IBV_EVENT_QP_LAST_WQE_REACHED) {
      return result;
    }
  }
}

[[gnu::visibility("default")]] void ibv_ack_async_event(ibv_async_event* event) {
  if (!last_event_was_made_up) real(ibv_ack_async_event, "ibv_ack_async_event")(event);
}

[[gnu::visibility("default")]] int ibv_dealloc_pd(ibv_pd* domain) {
  const std::lock_guard hold{nics().mutex};
  if (nics().parent_domains.erase(domain) == 0)
    return real(ibv_dealloc_pd, "ibv_dealloc_pd")(domain);
  delete domain;
  return 0;
}

[[gnu::visibility("default")]] ibv_fork_status ibv_is_fork_initialized() {
  if (forking() == Forking::kAsItIs)
    return real(ibv_is_fork_initialized, "ibv_is_fork_initialized")();
  return forking() == Forking::kHidesPages ? IBV_FORK_ENABLED : IBV_FORK_DISABLED;
}

[[gnu::visibility("default")]] int ibv_fork_init() {
  return forking() == Forking::kTooLate ? EINVAL : real(ibv_fork_init, "ibv_fork_init")();
}

[[gnu::visibility("default")]] ibv_mr* ibv_reg_mr_iova2(ibv_pd* domain, void* start,
                                                        std::size_t size, std::uint64_t address,
                                                        unsigned access) {
  const Held nic{domain->context};
  if (nic.is_dead()) return refuse(EIO);
  if (nic) nic->tally.last_access = access;
  if (nic && nic->profile.forking == Forking::kHidesPages && !can_hide(start, size)) return nullptr;
  return real(ibv_reg_mr_iova2, "ibv_reg_mr_iova2")(domain, start, size, address, access);
}

// Soft-RoCE takes no dma-buf. The dma-buf of a stand-in GPU holds the address of the memory behind
// it.
[[gnu::visibility("default")]] ibv_mr* ibv_reg_dmabuf_mr(ibv_pd* domain, std::uint64_t offset,
                                                         std::size_t size, std::uint64_t address,
                                                         int file, int access) {
  std::byte* start = nullptr;
  if (pread(file, static_cast<void*>(&start), sizeof start, 0) != sizeof start)
    return refuse(EBADF);
  if ((offset - address) % getpagesize() != 0) return refuse(EINVAL);
  return ibv_reg_mr_iova2(domain, start + offset, size, address, static_cast<unsigned>(access));
}

#undef ibv_reg_mr
[[gnu::visibility("default")]] ibv_mr* ibv_reg_mr(ibv_pd* domain, void* start, std::size_t size,
                                                  int access) {
  return ibv_reg_mr_iova2(domain, start, size, reinterpret_cast<std::uintptr_t>(start),
                          static_cast<unsigned>(access));
}

[[gnu::visibility("default")]] ibv_cq* ibv_create_cq(ibv_context* context, int entries, void* owner,
                                                     ibv_comp_channel* channel, int vector) {
  const Held nic{context};
  if (nic.is_dead()) return refuse(EIO);
  if (nic && entries > nic->profile.largest_completion_queue) return refuse(ENOSPC);
  return real(ibv_create_cq, "ibv_create_cq")(context, entries, owner, channel, vector);
}

[[gnu::visibility("default")]] int ibv_resize_cq(ibv_cq* queue, int entries) {
  const Held nic{queue->context};
  if (nic && !nic->profile.resizes) return EOPNOTSUPP;
  return real(ibv_resize_cq, "ibv_resize_cq")(queue, entries);
}

[[gnu::visibility("default")]] ibv_srq* ibv_create_srq(ibv_pd* domain, ibv_srq_init_attr* wanted) {
  const Held nic{domain->context};
  if (nic.is_dead()) return refuse(EIO);
  if (nic && !nic->profile.shared_queues) return refuse(EOPNOTSUPP);
  if (nic && nic->profile.refuses_shared_queues) return refuse(ENOSPC);
  if (nic) count_queue(nic, domain);
  return real(ibv_create_srq, "ibv_create_srq")(domain, wanted);
}

[[gnu::visibility("default")]] ibv_qp* ibv_create_qp(ibv_pd* domain, ibv_qp_init_attr* wanted) {
  const Held nic{domain->context};
  if (!nic) return real(ibv_create_qp, "ibv_create_qp")(domain, wanted);
  if (nic.is_dead()) return refuse(EIO);
  // A queue pair with no owner is only a trial of what the NIC can do.
  if (wanted->qp_context != nullptr) count_queue(nic, domain);
  return nic->create_qp(domain, wanted);
}

[[gnu::visibility("default")]] int ibv_modify_qp(ibv_qp* handle, ibv_qp_attr* attributes,
                                                 int mask) {
  const Held nic{handle->context};
  if (!nic) return real(ibv_modify_qp, "ibv_modify_qp")(handle, attributes, mask);
  return nic.is_dead() ? EIO : nic->modify_qp(handle, attributes, mask);
}

[[gnu::visibility("default")]] int ibv_destroy_qp(ibv_qp* handle) {
  const Held nic{handle->context};
  return nic ? nic->destroy_qp(handle) : real(ibv_destroy_qp, "ibv_destroy_qp")(handle);
}

[[gnu::visibility("default")]] ibv_ah* ibv_create_ah(ibv_pd* domain, ibv_ah_attr* address) {
  const Held nic{domain->context};
  if (!nic) return real(ibv_create_ah, "ibv_create_ah")(domain, address);
  if (nic.is_dead()) return refuse(EIO);
  ++nic->tally.address_handles_tried;
  if (nic->tally.address_handles == nic->profile.address_handles) return refuse(ENOMEM);
  ibv_ah* const handle = real(ibv_create_ah, "ibv_create_ah")(domain, address);
  if (handle != nullptr) ++nic->tally.address_handles;
  return handle;
}

[[gnu::visibility("default")]] int ibv_destroy_ah(ibv_ah* handle) {
  const Held nic{handle->context};
  if (nic) --nic->tally.address_handles;
  return real(ibv_destroy_ah, "ibv_destroy_ah")(handle);
}
