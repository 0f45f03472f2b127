// A queue in one array. It grows to the longest that it has been, and then stops allocating.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace roceway {

template <typename T>
class Ring {
 public:
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  // `index` is counted from the front. A push may move every element.
  T& operator[](std::size_t index) noexcept { return slots_[(head_ + index) & mask_]; }
  const T& operator[](std::size_t index) const noexcept { return slots_[(head_ + index) & mask_]; }
  T& front() noexcept { return slots_[head_]; }
  [[nodiscard]] const T& front() const noexcept { return slots_[head_]; }
  T& back() noexcept { return (*this)[size_ - 1]; }

  void push_back(T value) { extend() = std::move(value); }
  // Adds an element, which the caller is to assign.
  [[nodiscard]] T& extend() {
    if (size_ == capacity_) [[unlikely]] {
      grow();
    }
    return (*this)[size_++];
  }
  void pop_front() noexcept {
    head_ = (head_ + 1) & mask_;
    --size_;
  }
  void pop_back() noexcept { --size_; }
  void clear() noexcept { size_ = 0; }
  // Moves elements from the front into `out`, and returns how many.
  std::size_t take(std::span<T> out) noexcept {
    const std::size_t count = std::min(out.size(), size_);
    for (T& element : out.first(count)) {
      element = std::move(front());
      pop_front();
    }
    return count;
  }

 private:
  [[gnu::cold, gnu::noinline]] void grow() {
    std::vector<T> larger(std::max<std::size_t>(4, 2 * size_));
    for (std::size_t i = 0; i < size_; ++i) larger[i] = std::move((*this)[i]);
    slots_ = std::move(larger);
    capacity_ = slots_.size();
    mask_ = capacity_ - 1;
    head_ = 0;
  }

  std::vector<T> slots_;  // The vector's size is 0 or a power of two.
  std::size_t capacity_ = 0;
  std::size_t mask_ = 0;
  std::size_t head_ = 0;
  std::size_t size_ = 0;
};

}  // namespace roceway
