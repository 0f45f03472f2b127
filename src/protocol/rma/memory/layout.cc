#include "protocol/rma/memory/layout.h"

#include <algorithm>

namespace roceway::protocol::rma {
namespace {

Bounds repeated(Bounds once, std::uint64_t count, std::int64_t stride) noexcept {
  const Wide reach = Wide{count - 1} * stride;
  return {once.low + std::min<Wide>(reach, 0), once.high + std::max<Wide>(reach, 0)};
}

}  // namespace

Bounds Run::bounds() const noexcept {
  return repeated({start, Wide{start} + length}, count, stride);
}

void add_block(std::vector<Run>& runs, std::int64_t start, std::uint64_t length) {
  if (length == 0) return;
  // Blocks that abut are always joined, as an element must not lie in two.
  if (Run* const last = runs.empty() ? nullptr : &runs.back();
      last != nullptr &&
      last->block(last->count - 1) + last->length == static_cast<std::uint64_t>(start)) {
    start -= static_cast<std::int64_t>(last->length);
    length += last->length;
    if (--last->count == 0) runs.pop_back();
  }
  if (!runs.empty()) {
    Run& last = runs.back();
    const auto distance = static_cast<std::int64_t>(start - last.block(last.count - 1));
    if (length == last.length && (last.count == 1 || distance == last.stride)) {
      last.stride = distance;
      ++last.count;
      return;
    }
  }
  runs.push_back({start, length});
}

Layout::Layout(std::uint64_t address, std::span<const Run> runs, std::uint64_t count,
               std::int64_t extent)
    : base_{address} {
  for (const Run& run : runs) left_ += run.size() * count;
  if (left_ == 0) return;
  current_ = runs.front();
  if (runs.size() > 1 || (count > 1 && current_.count > 1)) {
    runs_.assign(runs.begin(), runs.end());
    count_ = count;
    extent_ = extent;
  } else if (count > 1) {
    const bool abuts = extent == static_cast<std::int64_t>(current_.length);
    current_ =
        abuts ? Run{current_.start, left_} : Run{current_.start, current_.length, count, extent};
  }
}

Bounds Layout::bounds() const noexcept {
  Bounds once = current_.bounds();
  for (const Run& run : runs_) {
    const Bounds own = run.bounds();
    once = {std::min(once.low, own.low), std::max(once.high, own.high)};
  }
  const auto base = static_cast<std::int64_t>(base_);
  return repeated({once.low + base, once.high + base}, count_, extent_);
}

Run Layout::take(std::uint64_t most, std::uint64_t unit) noexcept {
  most = std::min(most, left_);
  Run taken{static_cast<std::int64_t>(address()), current_.length - offset_, 1, current_.stride};
  if (taken.length > most) {
    taken.length = most - most % unit;
    offset_ += taken.length;
  } else {
    if (offset_ == 0 && current_.count > 1) {
      taken.count = std::min(current_.count, most / taken.length);
    }
    offset_ = 0;
    current_.start = static_cast<std::int64_t>(current_.block(taken.count));
    current_.count -= taken.count;
    if (current_.count == 0 && !runs_.empty()) {
      if (++index_ == runs_.size()) {
        index_ = 0;
        shift(static_cast<std::uint64_t>(extent_));
      }
      current_ = runs_[index_];
    }
  }
  left_ -= taken.size();
  return taken;
}

void Layout::gather(MutableBytes out) noexcept {
  for (Writer writer{out.data()}; writer.size() != out.size();) {
    const Run run = take(out.size() - writer.size());
    for (std::uint64_t i = 0; i < run.count; ++i) {
      writer.bytes({memory_at(run.block(i)), run.length});
    }
  }
}

void Layout::scatter(Bytes in) noexcept {
  for (Reader reader{in}; !reader.rest().empty();) {
    const Run run = take(reader.rest().size());
    for (std::uint64_t i = 0; i < run.count; ++i) {
      copy_bytes(memory_at(run.block(i)), reader.bytes(run.length));
    }
  }
}

}  // namespace roceway::protocol::rma
