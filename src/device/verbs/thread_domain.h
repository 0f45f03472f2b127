// Tells the NIC's provider that one thread at a time uses a device's queues. It then takes no lock
// of its own to post, and may give them a doorbell that nothing else rings.
#pragma once

#include "device/verbs/handles.h"

namespace roceway::verbs {

class ThreadDomain {
 public:
  // Most providers have no thread domains, and a provider that has them may have run out of
  // doorbells.
  explicit ThreadDomain(ibv_pd* protection) noexcept : protection_{protection} {
    ibv_td_init_attr plain{};
    threads_.reset(ibv_alloc_td(protection->context, &plain));
    if (!threads_) return;
    ibv_parent_domain_init_attr both{};
    both.pd = protection;
    both.td = threads_.get();
    parent_.reset(ibv_alloc_parent_domain(protection->context, &both));
  }

  // The protection domain in which to make queue pairs and shared receive queues.
  [[nodiscard]] ibv_pd* get() const noexcept { return parent_ ? parent_.get() : protection_; }

 private:
  // ibv_dealloc_td() is static, so a type that named it would differ from one source to the next.
  static void free_threads(ibv_td* threads) noexcept { ibv_dealloc_td(threads); }

  ibv_pd* protection_;
  Owned<ibv_td*, free_threads> threads_;
  ProtectionDomain parent_;
};

}  // namespace roceway::verbs
