#include "mca/gpu/shadow.h"

#include <algorithm>

#include "mca/common/flatten.h"

namespace roceway::mca {
namespace {

// The copy is aligned as the buffer is. The copy also has room for keep_apart_from() to move it by
// this much, and for the padding of its last element.
constexpr std::uint64_t kAlignment = 64;

}  // namespace

void Shadow::add(const void* start, std::size_t count, ompi_datatype_t* datatype, Use use) {
  if (is_on_host_ || count == 0 || datatype->super.size == 0) return;
  if (gpu_ == nullptr) gpu_ = gpu_of(start, count, datatype);
  is_on_host_ = gpu_ == nullptr;
  if (is_on_host_) return;
  gpu::Layout layout = flatten(start, count, datatype);
  if (!parts_.empty() && parts_.back().use == use && layout.contiguous()) {
    gpu::Layout& last = parts_.back().layout;
    if (last.contiguous() && last.address() + last.size() == layout.address()) {
      last = {last.address(), last.size() + layout.size()};
      return;
    }
  }
  parts_.push_back({std::move(layout), use});
}

void Shadow::allocate(const void* base) {
  base_ = address_of(base);
  if (!is_needed()) return;
  protocol::rma::Bounds all = parts_.front().layout.bounds();
  for (const Part& part : parts_) {
    const protocol::rma::Bounds own = part.layout.bounds();
    all = {std::min(all.low, own.low), std::max(all.high, own.high)};
  }
  copy_ = gpu::HostBuffer{static_cast<std::size_t>(all.high - all.low) + 3 * kAlignment};
  distance_ = address_of(copy_.data()) - static_cast<std::uint64_t>(all.low);
  distance_ += -distance_ % kAlignment;
}

void Shadow::keep_apart_from(const Shadow& other) noexcept {
  if (is_needed() && start() == other.start()) distance_ += kAlignment;
}

void Shadow::move(Use use) const noexcept {
  for (const Part& part : parts_) {
    if (part.use != use && part.use != Use::kBoth) continue;
    GpuTransfer transfer{*gpu_, part.layout};
    for (gpu::Layout rest = part.layout; rest.size() != 0;) {
      const protocol::rma::Run run = rest.take(rest.size());
      for (std::uint64_t i = 0; i < run.count; ++i) {
        const MutableBytes block{protocol::rma::memory_at(run.block(i) + distance_), run.length};
        if (use == Use::kRead) {
          static_cast<void>(transfer.pack(block));
        } else {
          transfer.unpack(block);
        }
      }
    }
  }
}

}  // namespace roceway::mca
