#include "endpoint/ud/reassembly.h"

#include <algorithm>

namespace roceway::endpoint {
namespace {

constexpr std::size_t units_in(std::size_t size) noexcept {
  return (size + Fragment::kUnit - 1) / Fragment::kUnit;
}

}  // namespace

Reassembly::~Reassembly() {
  for (const Partial& partial : partials_) BufferPool::give_back(*partial.held.buffer);
}

bool Reassembly::add(const Fragment& fragment, bool is_due) {
  auto partial = std::find_if(partials_.begin(), partials_.end(), [&](const Partial& known) {
    return known.number == fragment.message;
  });
  if (partial == partials_.end()) {
    if (!is_due && pool_.crowded()) return false;
    partial = partials_.insert(
        partial, {fragment.message, units_in(fragment.total), pool_.take(fragment.total), {}});
  }
  if (partial->held.size != fragment.total) return false;
  copy_bytes(partial->held.bytes().data() + fragment.offset, fragment.data);
  const std::size_t end = units_in(fragment.offset + fragment.data.size());
  for (std::size_t unit = fragment.offset / Fragment::kUnit; unit < end; ++unit) {
    if (!partial->units[unit]) --partial->missing;
    partial->units[unit] = true;
  }
  return true;
}

PooledMessage Reassembly::take(std::uint32_t number) noexcept {
  PooledMessage whole;
  std::erase_if(partials_, [&](const Partial& partial) {
    const std::int32_t ahead = ahead_of(number, partial.number);
    if (ahead < 0) BufferPool::give_back(*partial.held.buffer);
    const bool due = ahead == 0 && partial.missing == 0;
    if (due) whole = partial.held;
    return due || ahead < 0;
  });
  return whole;
}

}  // namespace roceway::endpoint
