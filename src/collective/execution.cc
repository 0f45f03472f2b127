#include "collective/execution.h"

namespace roceway::collective {

bool Execution::select_cached(const Shape& shape) noexcept {
  for (Plan& plan : plans_) {
    if (plan.shape != shape) continue;
    plan_ = &plan;
    return true;
  }
  select_empty(plans_[1 + replaced_++ % kCachedPlans]);
  plan_->shape = shape;
  return false;
}

void Execution::select_empty(Plan& plan) noexcept {
  plan.schedule.clear();
  plan.peers.clear();
  plan.bytes = 0;
  plan_ = &plan;
}

void Execution::bind(std::byte* input, std::byte* output, Kernel kernel) {
  if (const std::size_t size = schedule().scratch_size(); size > scratch_size_) {
    scratch_ = std::make_unique_for_overwrite<std::byte[]>(size);
    scratch_size_ = size;
    scratch_[0] = {};  // A barrier sends this byte, so it must have a value.
  }
  payload.size = plan_->bytes;
  areas_ = {input, output, scratch_.get()};
  kernel_ = kernel;
}

std::size_t Execution::footprint() const noexcept {
  std::size_t size =
      scratch_size_ + cursor_.footprint() + sends_.footprint() + receives_.footprint();
  for (const Plan& plan : plans_)
    size += plan.schedule.footprint() + plan.peers.capacity() * sizeof(void*);
  return size;
}

void Execution::shrink() noexcept {
  for (Plan& plan : plans_) plan = {};
  scratch_.reset();
  scratch_size_ = 0;
  cursor_ = {};
  sends_ = {};
  receives_ = {};
}

void Execution::begin() noexcept {
  truncated_ = false;
  cursor_.start(schedule(), areas_, kernel_);
}

template <typename Base>
void Execution::post(protocol::SeriesRunner& runner, Transfers<Base>& pool,
                     const Cursor::Transfer& next, int source) noexcept {
  Transfer<Base>& part = *pool.make();
  part.step = next.step;
  part.envelope = {envelope.context, source, envelope.tag};
  part.peer = plan_->peers[next.step];
  part.payload = part.pieces.payload(schedule().steps()[next.step], next.memory.data());
  if (runner.post(*this, part)) on_finished(part);
}

bool Execution::advance(protocol::SeriesRunner& runner) noexcept {
  while (const auto next = cursor_.poll_transfer()) {
    const Step& step = schedule().steps()[next->step];
    if (step.kind == Step::Kind::kSend) {
      post(runner, sends_, *next, envelope.source);
    } else {
      post(runner, receives_, *next, step.peer);
    }
  }
  return cursor_.done();
}

void Execution::on_finished(protocol::Request& part) noexcept {
  if (part.kind == protocol::RequestKind::kSend) {
    auto& send = static_cast<Transfer<protocol::Send>&>(part);
    cursor_.on_finished(send.step);
    sends_.destroy(&send);
    return;
  }
  auto& receive = static_cast<Transfer<protocol::Receive>&>(part);
  truncated_ |= receive.message_size > receive.to_move;
  cursor_.on_finished(receive.step);
  receives_.destroy(&receive);
}

}  // namespace roceway::collective
