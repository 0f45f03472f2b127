// A connection's operations in the order of their submission, from their allocation to their
// callback.
#pragma once

#include <cstdint>
#include <map>

#include "base/containers/pool.h"
#include "endpoint/memory/private_copy.h"
#include "endpoint/memory/send_buffers.h"
#include "endpoint/operation.h"

namespace roceway::endpoint {

class OperationList {
 public:
  OperationList(Pool<Operation>& pool, BufferShare& buffers) noexcept
      : pool_{pool}, buffers_{buffers} {}

  // size() and sends() include the operations that have been made and not yet appended.
  [[nodiscard]] std::uint32_t size() const noexcept { return size_; }
  [[nodiscard]] std::uint32_t sends() const noexcept { return sends_; }

  [[nodiscard]] Operation* front() const noexcept { return list_.front(); }
  [[nodiscard]] Operation* after(const Operation& operation) const noexcept {
    return list_.after(operation);
  }
  List<Operation>::Iterator begin() noexcept { return list_.begin(); }
  List<Operation>::Iterator end() noexcept { return list_.end(); }

  // A cursor before which every operation has started. Null at the end of the list.
  [[nodiscard]] Operation* next() const noexcept { return next_; }
  void advance() noexcept { next_ = list_.after(*next_); }
  void rewind() noexcept { next_ = list_.front(); }

  [[nodiscard]] Operation& make(Operation::Kind kind) noexcept;
  // `position` is the end of the send log.
  void append(Operation& operation, std::uint32_t position) noexcept;
  // Returns the first `size` bytes of `operation`, as a new operation before it, or as `operation`
  // itself if it has no more bytes.
  [[nodiscard]] Operation& split(Operation& operation, std::size_t size) noexcept;
  // The operation from which `part` was split, or `part` itself.
  [[nodiscard]] Operation& whole_of(Operation& part) const noexcept;
  // Lets `operation` go on from a private copy of the caller's memory. Returns false if there is no
  // memory for the copy.
  [[nodiscard]] bool move_to_copy(Operation& operation, Memory& memory) noexcept;
  // Frees `operation` and calls back. The callback may submit further operations.
  void complete(Operation& operation, bool succeeded) noexcept;

 private:
  Pool<Operation>& pool_;
  BufferShare& buffers_;
  List<Operation> list_;
  Operation* next_ = nullptr;
  std::map<const Operation*, PrivateCopy> copies_;
  std::uint32_t size_ = 0;
  std::uint32_t sends_ = 0;
};

}  // namespace roceway::endpoint
