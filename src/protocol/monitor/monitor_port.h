// What the thread that diagnoses hangs may do with a worker.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "protocol/monitor/monitor_messages.h"
#include "protocol/monitor/state_reader.h"
#include "protocol/outbox.h"

namespace roceway::protocol {

// Each call takes the worker's lock.
class MonitorPort {
 public:
  using Batch = std::vector<std::pair<Peer*, MonitorMessage>>;

  MonitorPort(Keeper& lock, Peers& peers, Outbox& outbox, MonitorMessages& messages,
              StateReader& state_reader) noexcept
      : lock_{lock},
        peers_{peers},
        outbox_{outbox},
        messages_{messages},
        state_reader_{state_reader} {}

  // `bell` is called under the worker's lock when there is a message to take.
  void listen(std::function<void()> bell) noexcept;
  // Drops the messages to peers that cannot be reached.
  void send(Batch batch);
  [[nodiscard]] std::vector<MonitorMessage> take() noexcept;

  [[nodiscard]] diagnosis::Pulse pulse() noexcept;
  [[nodiscard]] diagnosis::RankState state_since(const diagnosis::Pulse& before, Program program);

 private:
  Keeper& lock_;
  Peers& peers_;
  Outbox& outbox_;
  MonitorMessages& messages_;
  StateReader& state_reader_;
};

}  // namespace roceway::protocol
