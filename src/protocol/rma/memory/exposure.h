// The memory that a rank has in a window, and how others come to know what is attached to it.
#pragma once

#include <set>
#include <vector>

#include "protocol/rma/waiter.h"

namespace roceway::protocol::rma {

// An origin asks about an attached region when it first touches it, and remembers the answer. A
// stale key would break the connection. So before a region is detached, all who were told of it
// forget it, and finish the accesses that they had begun.
class Exposure {
 public:
  Exposure(Group& group, Waiter& waiter, uct_md_h domain) noexcept
      : group_{group}, waiter_{waiter}, domain_{domain} {}
  Exposure(const Exposure&) = delete;
  Exposure& operator=(const Exposure&) = delete;
  ~Exposure();

  [[nodiscard]] bool overlaps(Bytes memory) const noexcept {
    return !memory.empty() && own_.overlaps(address_of(memory.data()), memory.size());
  }
  Region attach(MutableBytes memory);
  // Returns whether a region was attached at `address`. After the call no peer touches that memory.
  [[nodiscard]] bool detach(std::uint64_t address);
  [[nodiscard]] bool exposes(const Run& run);

  // Whether all of `layout` is attached at `target`. `container` is set if a single region has it
  // all.
  [[nodiscard]] bool locate(Member& target, const Layout& layout, const Region*& container);

  // Returns false if the message is malformed or unexpected.
  [[nodiscard]] bool on_control(Member& from, const WindowControl& control);

 private:
  struct Own : Region {
    uct_mem_h registration = nullptr;
    bool leaving = false;
    std::set<int> told;
  };

  [[nodiscard]] bool ask(Member& target, std::uint64_t address);
  void deregister(Own& region) const noexcept;

  Group& group_;
  Waiter& waiter_;
  uct_md_h domain_;
  Regions<Own> own_;
  std::multiset<std::uint64_t> empty_;  // Addresses at which no bytes are attached.
};

}  // namespace roceway::protocol::rma
