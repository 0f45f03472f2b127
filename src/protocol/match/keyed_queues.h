// First-in, first-out queues, one for each envelope, with every step in constant time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/random.h"
#include "protocol/match/envelope.h"

namespace roceway::protocol {

template <typename Ref>
struct QueueLinks {
  Ref next{};
  Ref previous{};
};

// The queues are rings through their elements, and the table holds only the first of each, whose
// envelope is the key. So a queue costs no more than one reference, and nothing is allocated but
// the table. `Nodes` has the type `Ref`, whose zero value means none, and `links()` and `key()`.
template <typename Nodes>
class KeyedQueues {
 public:
  using Ref = typename Nodes::Ref;

  explicit KeyedQueues(Nodes nodes = {}) : nodes_{nodes}, slots_(kFewestSlots) {}

  [[nodiscard]] bool empty() const noexcept { return used_ == 0; }
  [[nodiscard]] std::size_t memory() const noexcept { return slots_.capacity() * sizeof(Ref); }
  [[nodiscard]] Ref front(const Envelope& key) const noexcept {
    return empty() ? Ref{} : slots_[find(key)];
  }
  // Returns false as soon as `visit` does.
  template <typename Visit>
  bool visit_while(Visit visit) const {
    for (std::size_t slot = 0; !empty() && slot < slots_.size(); ++slot) {
      for (Ref element = slots_[slot]; element != Ref{};) {
        if (!visit(element)) return false;
        element = nodes_.links(element).next;
        if (element == slots_[slot]) break;
      }
    }
    return true;
  }

  void push_back(Ref element) {
    Ref& first = slots_[find(nodes_.key(element))];
    if (first == Ref{}) {
      first = element;
      nodes_.links(element) = {element, element};
      if (4 * ++used_ > 3 * slots_.size()) grow();
    } else {
      const Ref last = nodes_.links(first).previous;
      nodes_.links(element) = {first, last};
      nodes_.links(last).next = element;
      nodes_.links(first).previous = element;
    }
  }

  void remove(Ref element) noexcept {
    const auto [next, previous] = nodes_.links(element);
    const std::size_t slot = find(nodes_.key(element));
    if (next == element) {
      vacate(slot);
      return;
    }
    nodes_.links(previous).next = next;
    nodes_.links(next).previous = previous;
    if (slots_[slot] == element) slots_[slot] = next;
  }

 private:
  static constexpr std::size_t kFewestSlots = 64;

  [[nodiscard]] std::size_t mask() const noexcept { return slots_.size() - 1; }
  [[nodiscard]] std::size_t home(const Envelope& key) const noexcept {
    const std::uint64_t pair = std::uint64_t{static_cast<std::uint32_t>(key.source)} << 32 |
                               static_cast<std::uint32_t>(key.tag);
    return mix(pair + key.context * 0x9e37'79b9'7f4a'7c15) & mask();
  }
  // The slot of `key`, or the free one where it would go.
  [[nodiscard]] std::size_t find(const Envelope& key) const noexcept {
    std::size_t slot = home(key);
    while (slots_[slot] != Ref{} && nodes_.key(slots_[slot]) != key) slot = (slot + 1) & mask();
    return slot;
  }
  // Moves later entries up, so that the gap cuts no entry off from its home slot.
  void vacate(std::size_t gap) noexcept {
    --used_;
    for (std::size_t slot = (gap + 1) & mask(); slots_[slot] != Ref{}; slot = (slot + 1) & mask()) {
      if (((slot - home(nodes_.key(slots_[slot]))) & mask()) >= ((slot - gap) & mask())) {
        slots_[gap] = slots_[slot];
        gap = slot;
      }
    }
    slots_[gap] = Ref{};
  }
  [[gnu::cold, gnu::noinline]] void grow() {
    std::vector<Ref> old(2 * slots_.size());
    old.swap(slots_);
    for (const Ref first : old) {
      if (first != Ref{}) slots_[find(nodes_.key(first))] = first;
    }
  }

  [[no_unique_address]] Nodes nodes_;
  std::vector<Ref> slots_;  // Open addressing. The size is a power of two.
  std::size_t used_ = 0;
};

}  // namespace roceway::protocol
