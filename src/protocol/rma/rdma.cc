#include "protocol/rma/rdma.h"

#include <algorithm>
#include <cassert>

namespace roceway::protocol::rma {
namespace {

// Up to this size, a copy through the transport's buffers costs less than a registration.
constexpr std::size_t kLargestCopied = std::size_t{8} << 10;
// Within a host, up to this size two copies cost less than a system call.
constexpr std::size_t kLargestThroughSharedMemory = std::size_t{4} << 10;
constexpr std::size_t kLargestPiece = std::size_t{1} << 20;

Peer& peer_of(const Access& access) noexcept { return access.backlog->queues.peer(); }

std::byte* own_buffer(const Access& access) noexcept {
  return memory_at((access.fetches ? access.result : access.operand).address());
}

}  // namespace

bool Rdma::start(Access& access, const Region& region) noexcept {
  if (access.atomic || !access.target.contiguous() || !access.operand.contiguous() ||
      !access.result.contiguous() || !prepare(access, region)) {
    return false;
  }
  access.rdma = this;
  access.func = [](uct_completion_t* self) noexcept {
    auto& ended = static_cast<Access&>(*self);
    ended.rdma->ended_.push_back(ended);
  };
  access.count = 1;  // This count keeps the access open until all of it is posted.
  ++open_;
  if (peer_of(access).endpoints().local) ++open_local_;
  PeerQueues& queues = access.backlog->queues;
  queues.unposted().push_back(access);
  post_all(queues);
  return true;
}

bool Rdma::prepare(Access& access, const Region& region) noexcept {
  const Peer& peer = peer_of(access);
  const std::size_t size = access.target.size();
  if (peer.endpoints().local) {
    return size > kLargestThroughSharedMemory && peer.endpoints().single_copy &&
           !peer.endpoints().single_copy_refused;
  }

  if (region.has_key == 0 ||
      uct_rkey_unpack(network_.component(), region.start.key.data(), &access.key) != UCS_OK) {
    return false;
  }
  // These are the rights that the buffer of a receive or a send gets, as those registrations are
  // cached.
  const unsigned rights =
      access.fetches ? UCT_MD_MEM_ACCESS_LOCAL_WRITE : UCT_MD_MEM_ACCESS_REMOTE_GET;
  if (size <= kLargestCopied ||
      uct_md_mem_reg(network_.domain(), own_buffer(access), size,
                     rights | UCT_MD_MEM_FLAG_HIDE_ERRORS, &access.registration) == UCS_OK) {
    return true;
  }
  uct_rkey_release(network_.component(), &access.key);
  return false;
}

unsigned Rdma::advance() noexcept {
  unsigned events = 0;
  for (PeerQueues& queues : refused_) events += post_all(queues);
  for (; Access* const access = ended_.pop_front(); ++events) finish(*access);
  return events;
}

unsigned Rdma::post_all(PeerQueues& queues) noexcept {
  unsigned posted = 0;
  for (; Access* const access = queues.unposted().front(); ++posted) {
    if (!post(*access)) {
      refused_.enlist(queues);
      return posted;
    }
    queues.unposted().remove(*access);
    if (--access->count == 0) ended_.push_back(*access);
  }
  refused_.remove(queues);
  return posted;
}

bool Rdma::post(Access& access) noexcept {
  const auto taken = [&access](ucs_status_t status) {
    if (status == UCS_ERR_NO_RESOURCE) return false;
    if (status == UCS_INPROGRESS) {
      ++access.count;
    } else {
      uct_completion_update_status(&access, status);
    }
    return true;
  };
  const std::size_t most = std::min(kLargestPiece, network_.attributes().cap.put.max_zcopy);
  while (access.posted != access.target.size()) {
    const std::size_t size = std::min(access.target.size() - access.posted, most);
    if (!taken(post_piece(access, size))) return false;
    access.posted += size;
  }
  const Endpoints& endpoints = peer_of(access).endpoints();
  if (access.fetches || endpoints.local) return true;
  if (access.registration == nullptr) accesses_.give_back(access);
  // Only a flush says that a write has arrived.
  return taken(uct_ep_flush(endpoints.messages.get(), 0, &access));
}

ucs_status_t Rdma::post_piece(Access& access, std::size_t size) const noexcept {
  const Endpoints& endpoints = peer_of(access).endpoints();
  uct_ep_h endpoint = endpoints.reads();
  const std::uint64_t remote = access.target.address() + access.posted;
  const uct_rkey_t key = access.key.rkey;
  uct_iov_t own{own_buffer(access) + access.posted, size, access.registration, 0, 1};
  if (endpoints.local || access.registration != nullptr) {
    return access.fetches ? uct_ep_get_zcopy(endpoint, &own, 1, remote, key, &access)
                          : uct_ep_put_zcopy(endpoint, &own, 1, remote, key, &access);
  }
  if (access.fetches) {
    const uct_unpack_callback_t unpack = [](void* to, const void* from, std::size_t count) {
      std::memcpy(to, from, count);
    };
    return uct_ep_get_bcopy(endpoint, unpack, own.buffer, size, remote, key, &access);
  }
  if (size <= network_.attributes().cap.put.max_short) {
    return uct_ep_put_short(endpoint, own.buffer, static_cast<unsigned>(size), remote, key);
  }
  const uct_pack_callback_t pack = [](void* to, void* argument) {
    const auto& from = *static_cast<uct_iov_t*>(argument);
    std::memcpy(to, from.buffer, from.length);
    return from.length;
  };
  const ssize_t result = uct_ep_put_bcopy(endpoint, pack, &own, remote, key);
  return result < 0 ? static_cast<ucs_status_t>(result) : UCS_OK;
}

void Rdma::finish(Access& access) noexcept {
  Peer& peer = peer_of(access);

  assert(open_ != 0);
  --open_;
  if (peer.endpoints().local) {
    --open_local_;
    if (access.status != UCS_OK) [[unlikely]] {
      if (peer.on_single_copy_refused()) ++counters_.single_copy_refusals;
      access.backlog->queues.add(access);  // The access goes again, in messages.
      return;
    }
    ++uncounted_copies_;
  } else {
    uct_rkey_release(network_.component(), &access.key);
    if (access.registration != nullptr) uct_md_mem_dereg(network_.domain(), access.registration);
    if (access.status != UCS_OK) [[unlikely]] {
      // If the connection is lost, the message about that has come first.
      peers_.fatal(peer, "a put or get to " + peer.id.host +
                             " has failed: " + ucs_status_string(access.status));
      return;
    }
    ++(access.fetches ? counters_.rma_reads : counters_.rma_writes);
  }
  accesses_.close(access);
}

}  // namespace roceway::protocol::rma
