// The calls from a transport to the layer above, and the queues in which they wait while only the
// keeper runs.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "base/containers/list.h"
#include "base/containers/ring.h"
#include "base/containers/scattered.h"
#include "endpoint/local/local_device.h"
#include "endpoint/memory/reassembly_pool.h"

namespace roceway::endpoint {

class ActiveState;
class Connection;
// The tags of an active state's links.
struct PendingCompletions;
struct PendingFailure;

// A listener is called from Transport::progress() alone. It may submit operations, but must not
// call progress().
class Listener {
 public:
  virtual ~Listener() = default;
  // `data` is aligned to 8 bytes, and valid until this returns.
  virtual void on_message(std::uint8_t id, MutableBytes data) noexcept = 0;
  // Like on_message(), for a message that still lies in `pieces`. The listener gathers into `data`
  // as much as it needs there.
  virtual void on_scattered(std::uint8_t id, MutableBytes data, Scattered& pieces) noexcept {
    pieces.gather(data);
    on_message(id, data);
  }
  // Called once for a connection. Its operations end as failed, before or after this call.
  virtual void on_failure(Connection& connection) noexcept = 0;
};

class Upcalls {
 public:
  Upcalls(Listener& listener, ReassemblyPool& pool) noexcept : listener_{listener}, pool_{pool} {}

  // Whether the listener and the operations' callbacks may be called just now.
  [[nodiscard]] bool allowed() const noexcept { return allowed_; }
  void set_allowed(bool allowed) noexcept { allowed_ = allowed; }

  // Hands a whole message to the listener, or queues a copy. `pieces` must be null unless
  // allowed().
  void deliver(MutableBytes message, Scattered* pieces = nullptr) noexcept {
    if (!allowed_) [[unlikely]] {
      defer_message(message);
      return;
    }
    const auto id = std::to_integer<std::uint8_t>(message[0]);
    const MutableBytes data = message.subspan(kMessageHeaderSize);
    if (pieces == nullptr) {
      listener_.on_message(id, data);
    } else {
      listener_.on_scattered(id, data, *pieces);
    }
  }
  void defer_completions(ActiveState& state) noexcept;
  void defer_failure(ActiveState& state) noexcept;
  // Keeps the receive buffer of a deferred message from its device until run_deferred(), so that
  // the senders have to wait.
  void withhold(LocalDevice& device, Buffer& buffer) noexcept {
    withheld_.emplace_back(&device, &buffer);
  }

  [[nodiscard]] std::size_t deferred_messages() const noexcept { return messages_.size(); }
  // Whether messages pile up because the program does not take them.
  [[nodiscard]] bool backed_up() const noexcept { return !messages_.empty() && pool_.crowded(); }
  [[nodiscard]] bool has_deferred() const noexcept {
    return !messages_.empty() || !completions_.empty() || !failures_.empty();
  }
  // Makes all deferred calls, and returns their number.
  [[gnu::cold]] unsigned run_deferred() noexcept;

 private:
  [[gnu::cold]] void defer_message(Bytes message) noexcept;

  Listener& listener_;
  ReassemblyPool& pool_;
  bool allowed_ = false;
  Ring<PooledMessage> messages_;
  List<ActiveState, PendingCompletions> completions_;
  List<ActiveState, PendingFailure> failures_;
  std::vector<std::pair<LocalDevice*, Buffer*>> withheld_;
};

}  // namespace roceway::endpoint
