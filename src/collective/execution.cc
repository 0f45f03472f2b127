#include "collective/execution.h"

namespace roceway::collective {

void Execution::seal(std::byte* input, std::byte* output, Kernel kernel) {
  schedule_.seal();
  if (schedule_.scratch_size() > scratch_size_) {
    scratch_ = std::make_unique_for_overwrite<std::byte[]>(schedule_.scratch_size());
    scratch_size_ = schedule_.scratch_size();
    scratch_[0] = {};  // A barrier sends it.
  }
  areas_ = {input, output, scratch_.get()};
  kernel_ = kernel;
}

void Execution::shrink() noexcept {
  schedule_ = {};
  peers_ = std::vector<protocol::Peer*>{};
  scratch_.reset();
  scratch_size_ = 0;
  cursor_ = {};
  sends_ = {};
  receives_ = {};
}

void Execution::begin() noexcept {
  truncated_ = false;
  cursor_.start(schedule_, areas_, kernel_);
}

template <typename Base>
void Execution::post(protocol::SeriesRunner& runner, Transfers<Base>& pool,
                     const Cursor::Transfer& next, int source) noexcept {
  Transfer<Base>& part = *pool.make();
  part.step = next.step;
  part.envelope = {envelope.context, source, envelope.tag};
  part.peer = peers_[next.step];
  part.payload = part.pieces.payload(schedule_.steps()[next.step], next.memory.data());
  if (runner.post(*this, part)) on_finished(part);
}

bool Execution::advance(protocol::SeriesRunner& runner) noexcept {
  while (const auto next = cursor_.poll_transfer()) {
    const Step& step = schedule_.steps()[next->step];
    if (step.kind == Step::Kind::kSend) {
      post(runner, sends_, *next, envelope.source);
    } else {
      post(runner, receives_, *next, step.peer);
    }
  }
  return cursor_.done();
}

void Execution::on_finished(protocol::Request& part) noexcept {
  if (part.is_send) {
    auto& send = static_cast<Transfer<protocol::Send>&>(part);
    cursor_.on_finished(send.step);
    return sends_.destroy(&send);
  }
  auto& receive = static_cast<Transfer<protocol::Receive>&>(part);
  truncated_ |= receive.message_size > receive.to_move;
  cursor_.on_finished(receive.step);
  receives_.destroy(&receive);
}

}  // namespace roceway::collective
