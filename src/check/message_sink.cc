#include "check/message_sink.h"

#include <algorithm>

#include "base/error.h"

namespace roceway::check {
namespace {

// Without a shared receive queue, two queue pairs keep 32 buffers each.
constexpr std::size_t kBuffersForSends = 64;
constexpr std::size_t kBuffersForDatagrams = 8;

}  // namespace

MessageSink::MessageSink(device::Device& device)
    : device_{device}, memory_((1 + kBuffersForSends + kBuffersForDatagrams) * kLargestMessage) {
  for (std::size_t i = 0; i < kLargestMessage; ++i)
    memory_[i] = static_cast<std::byte>(1 + i % 251);
  if (device.capabilities().datagrams) datagrams_ = device.create_ud(kKey);
  const auto region = device.domain().register_memory(memory_, device::Access::kLocalWrite);
  if (!region) throw Error{"a NIC cannot register 600 KiB; see ulimit -l"};
  region_ = *region;
  // A buffer that is refused shows as a message that does not arrive.
  for (std::size_t i = 1; i <= kBuffersForSends + (datagrams_ ? kBuffersForDatagrams : 0); ++i) {
    const device::ReceiveRequest request = receive_at(&memory_[i * kLargestMessage]);
    static_cast<void>(i <= kBuffersForSends ? device.post_receive(request)
                                            : datagrams_->post_receive(request));
  }
}

MessageSink::~MessageSink() {
  datagrams_.reset();
  device_.domain().deregister(region_);
}

device::SendRequest MessageSink::message(std::size_t size, void* context) noexcept {
  return {.context = context, .buffer = MutableBytes{memory_}.first(size), .lkey = region_.lkey};
}

void MessageSink::start() noexcept { sends_ = largest_datagram_ = 0; }

void MessageSink::on_receive(const device::Completion& completion) noexcept {
  auto* const buffer = static_cast<std::byte*>(completion.context);
  const bool arrived = completion.status == device::CompletionStatus::kOk;
  const bool intact = arrived && std::equal(buffer, buffer + completion.length, memory_.begin());
  std::fill_n(buffer, kLargestMessage, std::byte{});
  if (!datagrams_ || completion.qpn != datagrams_->qpn()) {
    sends_ += intact && completion.kind == device::WorkKind::kReceive ? 1 : 0;
    static_cast<void>(device_.post_receive(receive_at(buffer)));
  } else if (arrived) {
    if (intact && completion.source == source_)
      largest_datagram_ = std::max(largest_datagram_, completion.length);
    static_cast<void>(datagrams_->post_receive(receive_at(buffer)));
  }
}

}  // namespace roceway::check
