#include "endpoint/ud/datagram_port.h"

#include "wire/packet.h"

namespace roceway::endpoint {

constexpr std::size_t kEngineBuffer = (wire::kMaxPayload + 63) / 64 * std::size_t{64};

DatagramPort::DatagramPort(Memory& memory, std::size_t device_index, std::size_t receives) noexcept
    : device_index_{device_index},
      receives_{receives},
      pool_{memory, device_index == kEngineIndex ? kEngineBuffer : wire::kMaxMtu,
            1U << device_index} {}

bool DatagramPort::open(device::Device& device) {
  while (buffers_.size() < receives_ + kSends) {
    Buffer* const buffer = pool_.take();
    if (buffer == nullptr) return false;
    buffers_.push_back(buffer);
  }
  queue_pair_ = device.create_ud(kKey);
  qpn_ = queue_pair_->qpn();
  broken_ = false;
  for (Buffer* const buffer : std::span{buffers_}.first(receives_)) {
    if (!queue_pair_->post_receive(buffer->as_receive(device_index_))) broken_ = true;
  }
  free_.assign(buffers_.begin() + static_cast<std::ptrdiff_t>(receives_), buffers_.end());
  return true;
}

void DatagramPort::add_encoded(std::size_t size) noexcept {
  Buffer& buffer = *free_.back();
  free_.pop_back();
  batch_.push_back({.context = &buffer,
                    .buffer = buffer.memory.first(size),
                    .lkey = buffer.registration->regions[device_index_].lkey});
}

std::size_t DatagramPort::flush(const device::DatagramTarget& target, bool rationed) noexcept {
  if (batch_.empty()) return 0;
  // An engine has copied the datagrams when it returns.
  const bool signalled = rationed || device_index_ != kEngineIndex;
  for (device::SendRequest& request : batch_) request.signalled = signalled;
  const std::size_t taken = queue_pair_->post_send(target, batch_);
  std::size_t bytes = 0;
  for (; !batch_.empty(); batch_.pop_back()) {
    const bool went = batch_.size() <= taken;
    if (went) bytes += batch_.back().buffer.size();
    if (!went || !signalled) free_.push_back(static_cast<Buffer*>(batch_.back().context));
  }
  return bytes;
}

MutableBytes DatagramPort::on_completion(const device::Completion& completion) noexcept {
  using device::CompletionStatus;
  // kRetryExceeded is the status of a datagram for which there was no address, and harms no other.
  if (completion.status != CompletionStatus::kOk &&
      completion.status != CompletionStatus::kRetryExceeded) {
    broken_ = true;
  }
  auto* const buffer = static_cast<Buffer*>(completion.context);
  if (completion.kind == device::WorkKind::kSend) free_.push_back(buffer);
  if (completion.kind != device::WorkKind::kReceive || completion.status != CompletionStatus::kOk) {
    return {};
  }
  return buffer->memory.first(completion.length);
}

void DatagramPort::finish(const device::Completion& completion) noexcept {
  if (completion.kind != device::WorkKind::kReceive || broken_) return;
  broken_ = !queue_pair_->post_receive(
      static_cast<Buffer*>(completion.context)->as_receive(device_index_));
}

}  // namespace roceway::endpoint
