// The asynchronous events of a stand-in: those of Soft-RoCE, and those that it makes up.
#pragma once

#include <infiniband/verbs.h>

#include <chrono>
#include <map>
#include <optional>

#include "base/os/descriptor.h"

namespace roceway::test::stand_in {

using Time = std::chrono::steady_clock::time_point;

// While this object lives, the context has a descriptor that is readable for both kinds.
class Events {
 public:
  explicit Events(ibv_context& context);
  Events(const Events&) = delete;
  Events& operator=(const Events&) = delete;
  ~Events() { context_.async_fd = real_descriptor_; }

  void raise(ibv_event_type type, ibv_qp* queue_pair, Time when);
  void forget(const ibv_qp* queue_pair);
  // The descriptor stays readable from now on.
  void hang_up();

  [[nodiscard]] std::optional<ibv_async_event> take_made_up();
  // libibverbs reads its events from this descriptor, and names it to the kernel as it makes a
  // queue.
  [[nodiscard]] int real_descriptor() const noexcept { return real_descriptor_; }

 private:
  void set_timer();

  ibv_context& context_;
  int real_descriptor_;
  Descriptor timer_;
  Descriptor both_;
  std::multimap<Time, ibv_async_event> pending_;
  bool hung_up_ = false;
};

}  // namespace roceway::test::stand_in
