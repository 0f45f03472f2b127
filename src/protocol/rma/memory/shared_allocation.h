// The memory of an allocated window, which the ranks of one host map from each other.
#pragma once

#include <span>
#include <unordered_map>

#include "protocol/rma/sync/barrier.h"

namespace roceway::protocol::rma {

// What each rank of an allocated window tells the others when the window is made.
struct Allocation {
  Entry entry;
  std::uint32_t host = 0;  // A hash of the host's name.
  // The network of the rank's local socket, for a container with a host name of its own.
  std::uint32_t network = 0;
  SegmentName segment;
};

// Fills in the group's neighbours. Callers of this class hold the worker's lock, but for
// describe().
class SharedAllocation {
 public:
  SharedAllocation(Group& group, Waiter& waiter, Barrier& barrier, Ifaces& ifaces,
                   const WorkerAddress& own_address) noexcept
      : group_{group},
        waiter_{waiter},
        barrier_{barrier},
        ifaces_{ifaces},
        own_address_{own_address} {}

  // Gets this rank's memory. Returns false if there is not that much.
  [[nodiscard]] bool allocate(std::size_t size, Random& random);
  // This rank's part. Null before allocate(), and so in a window that is not allocated.
  [[nodiscard]] Neighbour* own() const noexcept { return own_; }
  [[nodiscard]] Allocation describe() const noexcept;

  // Maps the memory of the ranks on this host, and returns when all ranks have done so. `threads`
  // is as in WindowOptions.
  void share(std::span<const Allocation> all, bool threads);
  // Returns whether the datagram was for this window.
  [[nodiscard]] bool on_datagram(const LocalSocket::Datagram& datagram,
                                 const Descriptor& file) noexcept;

 private:
  void map_neighbour(int rank, const Allocation& allocation);

  Group& group_;
  Waiter& waiter_;
  Barrier& barrier_;
  Ifaces& ifaces_;
  const WorkerAddress& own_address_;
  Neighbour* own_ = nullptr;
  // The ranks that have been asked for the files of their segments, by the segment's token.
  std::unordered_map<std::uint64_t, int> asked_;
};

}  // namespace roceway::protocol::rma
