#include "protocol/monitor/monitor_port.h"

#include <mutex>

namespace roceway::protocol {

void MonitorPort::listen(std::function<void()> bell) noexcept {
  const std::lock_guard locked{lock_};
  messages_.listen(std::move(bell));
}

void MonitorPort::send(Batch batch) {
  const std::lock_guard locked{lock_};
  for (auto& [peer, message] : batch) {
    peer->liveness.on_monitor_message();
    if (peer->failed() || !peers_.connect(*peer)) continue;
    outbox_.add_control(*peer, messages_.add(std::move(message)));
  }
  outbox_.flush_all();
}

std::vector<MonitorMessage> MonitorPort::take() noexcept {
  const std::lock_guard locked{lock_};
  return messages_.take();
}

diagnosis::Pulse MonitorPort::pulse() noexcept {
  const std::lock_guard locked{lock_};
  return state_reader_.pulse();
}

diagnosis::RankState MonitorPort::state_since(const diagnosis::Pulse& before, Program program) {
  const std::lock_guard locked{lock_};
  return state_reader_.state_since(before, program);
}

}  // namespace roceway::protocol
