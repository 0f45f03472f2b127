#include "device/engine/udp/bounce_buffer.h"

#include <new>

#include "base/containers/scattered.h"
#include "base/os/streaming_copy.h"

namespace roceway::engine {

BounceBuffer::BounceBuffer() : memory_{allocate_pages(kSize)} {
  if (!memory_) throw std::bad_alloc{};
}

std::size_t BounceBuffer::make_room() noexcept {
  const std::size_t start = (kept_ + kCacheLine - 1) / kCacheLine * kCacheLine;
  if (start + Socket::kMaxArrival <= kSize) return start;
  while (Message* const message = unfinished_.pop_front()) message->evict();
  return 0;
}

void BounceBuffer::Message::evict() noexcept {
  std::size_t size = 0;
  for (const Bytes piece : pieces_) size += piece.size();
  const Bytes whole{start_, size};
  Scattered{start_, pieces_}.gather(whole);
  pieces_.assign(1, whole);
}

const std::vector<Bytes>* BounceBuffer::Message::finish(bool may_stay) noexcept {
  const bool stays = may_stay && owner_.finished_.empty();
  if (stays) {
    pieces_.swap(owner_.finished_);
  } else {
    evict();
  }
  drop();
  return stays ? &owner_.finished_ : nullptr;
}

}  // namespace roceway::engine
