#include "base/pending_warnings.h"

#include <condition_variable>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>

#include "base/os/background_thread.h"

namespace roceway {

struct PendingWarnings::State {
  std::function<void(const std::string&)> give;
  std::mutex mutex;
  std::condition_variable decided;
  std::map<unsigned, std::string> undecided;
  unsigned added = 0;

  void decide(unsigned number, bool speak) {
    const std::lock_guard hold{mutex};
    const auto warning = undecided.extract(number);
    if (warning && speak) give(warning.mapped());
    decided.notify_all();
  }
};

PendingWarnings::PendingWarnings(std::function<void(const std::string&)> give)
    : state_{std::make_shared<State>()} {
  state_->give = std::move(give);
}

void PendingWarnings::add(std::string text, std::function<bool()> elect) {
  std::unique_lock hold{state_->mutex};
  const unsigned number = state_->added++;
  state_->undecided.emplace(number, std::move(text));
  hold.unlock();
  try {
    start_background_thread([state = state_, number, elect = std::move(elect)] {
      state->decide(number, elect());
    }).detach();
  } catch (const std::system_error&) {
    state_->decide(number, true);
  }
}

void PendingWarnings::flush(Duration timeout) noexcept {
  std::unique_lock hold{state_->mutex};
  state_->decided.wait_for(hold, timeout, [this] { return state_->undecided.empty(); });
  for (const auto& [number, text] : state_->undecided) state_->give(text);
  state_->undecided.clear();
}

}  // namespace roceway
