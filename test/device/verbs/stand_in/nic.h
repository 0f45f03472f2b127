// A Soft-RoCE device as one context sees it through a profile: its queue pairs, and its fault.
#pragma once

#include <infiniband/verbs.h>

#include <chrono>
#include <cstdint>
#include <list>
#include <map>

#include "test/device/verbs/stand_in/events.h"
#include "test/device/verbs/stand_in/profile.h"

namespace roceway::test::stand_in {

// What the NIC has been asked.
struct Tally {
  unsigned queries = 0;  // Queries of the NIC's port and its GIDs.
  unsigned address_handles_tried = 0;
  unsigned address_handles = 0;  // The address handles that exist.
  unsigned inline_datagrams = 0;
  unsigned queues_outside_a_thread_domain = 0;
  unsigned extended_queue_pairs = 0;
  unsigned last_access = 0;  // The access flags of the last registration.
};

class Nic {
 public:
  // A file of this name in the current folder strikes the NICs of an MPI job.
  static constexpr const char* kCue = "strike";

  Nic(ibv_context& context, const Profile& its_profile);

  // The profile's fault begins.
  void strike();
  [[nodiscard]] bool is_dead() const noexcept { return struck_ && profile.fault == Fault::kDies; }

  // Each of these calls is as the verb of its name.
  [[nodiscard]] ibv_qp* create_qp(ibv_pd* domain, ibv_qp_init_attr* wanted);
  // Adds a queue pair that Soft-RoCE has made for ibv_create_qp_ex().
  void add_extended(ibv_qp* handle, std::uint32_t max_inline);
  [[nodiscard]] int modify_qp(ibv_qp* handle, ibv_qp_attr* attributes, int mask);
  [[nodiscard]] int destroy_qp(ibv_qp* handle);
  [[nodiscard]] int post_send(ibv_qp* handle, ibv_send_wr* first, ibv_send_wr** refused);
  [[nodiscard]] int poll_cq(ibv_cq* queue, int most, ibv_wc* completions);

  const Profile profile;
  Events events;
  Tally tally;

 private:
  struct QueuePair {
    ibv_qp* handle = nullptr;
    std::uint32_t max_inline = 0;
    std::chrono::nanoseconds timeout{};
    Time retries_end = Time::max();  // When the retries end of the first request that was dropped.
    Time flush_end{};                // The queue pair's receives are withheld until then.
    bool loses_a_receive = false;
  };
  // A completion that Soft-RoCE does not have, or no longer.
  struct Withheld {
    Time due;
    ibv_cq* queue = nullptr;
    ibv_wc work{};
  };

  [[nodiscard]] int post_one(QueuePair& queue_pair, ibv_send_wr work);
  // Changes a completion of Soft-RoCE's into the NIC's. Returns false if the NIC gives none now.
  [[nodiscard]] bool pass_on(ibv_cq* queue, ibv_wc& work);
  void look_for_cue();

  ibv_context_ops real_;
  std::map<std::uint32_t, QueuePair> queue_pairs_;  // By Soft-RoCE's numbers.
  std::list<Withheld> withheld_;
  bool struck_ = false;
  Time next_look_{};
};

// Null for a context that has no profile.
[[nodiscard]] Nic* nic_of(const ibv_context* context);

}  // namespace roceway::test::stand_in
