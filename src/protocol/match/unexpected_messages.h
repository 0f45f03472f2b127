// The messages that wait for a receive.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "protocol/match/keyed_queues.h"
#include "protocol/records.h"
#include "protocol/request.h"

namespace roceway::protocol {

struct Fetch;

// What a header says about its message.
struct Message {
  // An eager payload up to this size is kept in the message itself.
  static constexpr std::size_t kInlineSize = sizeof(RemoteBuffer);

  // What is kept of a message that is a rendezvous only for lack of credit.
  struct Starved {
    Fetch* fetch;  // Null unless the message has been read ahead, or is being.
    std::uint32_t serial;
  };

  Envelope envelope;
  std::uint32_t handle = 0;  // The send's handle, or its serial number if it wants no answer.
  Peer* peer = nullptr;
  std::uint64_t size : 55 = 0;
  std::uint64_t eager : 1 = 0;
  std::uint64_t flags : 8 = 0;
  union {
    RemoteBuffer source{};
    std::array<std::byte, kInlineSize> bytes;
    Chain chain;
    Starved starved;
  };

  [[nodiscard]] bool is_answered() const noexcept {
    return eager == 0 || (flags & record::kWantsFin) != 0;
  }
  // Whether the message may be read ahead. That of a synchronous send may not, as the send must not
  // end before its receive is posted.
  [[nodiscard]] bool may_be_fetched() const noexcept {
    return eager == 0 && flags == record::kStarved && size > kInlineSize;
  }
  [[nodiscard]] Fetch* fetch() const noexcept { return may_be_fetched() ? starved.fetch : nullptr; }
};

// A message is in the queue of each of the four patterns that can match it, so any receive finds
// its message at the front of one queue. Links are 32-bit numbers, which keeps a message with its
// share of the tables within 128 bytes.
class UnexpectedMessages {
 public:
  enum class Id : std::uint32_t { kNone = 0 };

  UnexpectedMessages()
      : queues_{Queues{{this, 0}}, Queues{{this, 1}}, Queues{{this, 2}}, Queues{{this, 3}}},
        reserved_{{this, 0}} {}
  UnexpectedMessages(const UnexpectedMessages&) = delete;
  UnexpectedMessages& operator=(const UnexpectedMessages&) = delete;

  [[nodiscard]] Message& operator[](Id id) const noexcept { return entry(id).message; }

  Id add(const Message& message) {
    if (free_ == Id::kNone) [[unlikely]] {
      grow();
    }
    const Id id = std::exchange(free_, entry(free_).links[0].next);
    entry(id).message = message;
    for (unsigned shape = 0; shape < shapes_for(message.envelope); ++shape) {
      queues_[shape].push_back(id);
    }
    return id;
  }
  // The oldest message that `pattern` matches, or kNone.
  [[nodiscard]] Id find(const Envelope& pattern) const noexcept {
    return queues_[shape_of(pattern)].front(pattern);
  }
  // No pattern finds a claimed message any more. It stays in place until release().
  void claim(Id id) noexcept {
    for (unsigned shape = 0; shape < shapes_for((*this)[id].envelope); ++shape) {
      queues_[shape].remove(id);
    }
  }
  // A message that a matched probe has claimed is reserved until its receive comes.
  void reserve(Id id) { reserved_.push_back(id); }
  void end_reservation(Id id) noexcept { reserved_.remove(id); }
  // The first message with exactly that envelope that passes `test`, among the `reserved` messages
  // or else among those that wait.
  template <typename Test>
  [[nodiscard]] Id find_if(const Envelope& envelope, bool reserved, Test test) const noexcept {
    const Id first = (reserved ? reserved_ : queues_[0]).front(envelope);
    for (Id id = first; id != Id::kNone;) {
      if (test((*this)[id])) return id;
      id = entry(id).links[0].next;
      if (id == first) break;
    }
    return Id::kNone;
  }
  // Visits the messages that wait, until `visit` returns false.
  template <typename Visit>
  void visit_while(Visit visit) const {
    queues_[0].visit_while([&](Id id) { return visit((*this)[id]); });
  }
  void release(Id id) noexcept { entry(id).links[0].next = std::exchange(free_, id); }

  [[nodiscard]] std::size_t memory() const noexcept {
    std::size_t bytes = slabs_.size() * sizeof(Slab);
    for (const Queues& queues : queues_) bytes += queues.memory();
    return bytes;
  }

 private:
  static constexpr std::uint32_t kSlabSize = 512;

  struct Entry {
    Message message;
    std::array<QueueLinks<Id>, kShapes> links;
  };
  static_assert(sizeof(Entry) == 88);
  using Slab = std::array<Entry, kSlabSize>;

  struct Nodes {
    using Ref = Id;
    [[nodiscard]] QueueLinks<Id>& links(Id id) const noexcept {
      return all->entry(id).links[shape];
    }
    [[nodiscard]] Envelope key(Id id) const noexcept {
      return pattern_for((*all)[id].envelope, shape);
    }
    const UnexpectedMessages* all;
    unsigned shape;
  };
  using Queues = KeyedQueues<Nodes>;

  [[nodiscard]] Entry& entry(Id id) const noexcept {
    const std::uint32_t index = static_cast<std::uint32_t>(id) - 1;
    return (*slabs_[index / kSlabSize])[index % kSlabSize];
  }
  [[gnu::cold, gnu::noinline]] void grow() {
    slabs_.push_back(std::make_unique<Slab>());
    const auto last = static_cast<std::uint32_t>(slabs_.size() * kSlabSize);
    for (std::uint32_t i = 0; i < kSlabSize; ++i) release(Id{last - i});
  }

  std::vector<std::unique_ptr<Slab>> slabs_;
  Id free_ = Id::kNone;
  std::array<Queues, kShapes> queues_;
  Queues reserved_;
};

}  // namespace roceway::protocol
