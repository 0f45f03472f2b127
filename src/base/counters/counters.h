// What a rank counts, and the table from which the counters are exported by name.
#pragma once

#include <cstdint>
#include <span>

#include "base/counters/counter.h"
#include "base/counters/rail_table.h"

namespace roceway {

// The table in counters.cc gives each counter's meaning.
struct Counters {
  RailTable rails;

  Counter sends_network;
  Counter sends_shared_memory;
  Counter sends_mailbox;
  Counter sends_eager;
  Counter sends_pipeline;
  Counter sends_read;
  Counter sends_batched;
  Counter sends_zero_copy;
  Counter gpu_bytes_staged;
  Counter gpu_registrations;
  Counter credit_stalls;
  Counter single_copy_refusals;
  Counter unexpected_messages;
  Counter unexpected_bytes;
  Counter unexpected_bytes_peak;

  Counter collectives;
  Counter windows;
  Counter rma_writes;
  Counter rma_reads;
  Counter rma_direct;
  Counter rma_in_messages;
  Counter rma_batched;
  Counter rma_signals;

  Counter peers_known;
  Counter connections;
  Counter rc_connections;
  Counter datagrams_sent;
  Counter control_datagrams_sent;
  Counter bytes_striped;
  Counter flow_changes;
  Counter rc_evictions;
  Counter failovers;
  Counter recoveries;
  Counter replays;
  Counter mtu_reductions;
  Counter peers_stopped;

  Counter nic_connections;
  Counter nic_bytes_sent;
  Counter nic_bytes_received;
  Counter nic_events;
  Counter registrations;
  Counter registration_hits;
  Counter registration_evictions;
  Counter registration_failures;

  Counter packets_sent;
  Counter packets_received;
  Counter bytes_sent;
  Counter bytes_received;
  Counter segmented_sends;
  Counter spliced_sends;
  Counter send_errors;
  Counter retransmissions;
  Counter timeouts;
  Counter acks_sent;
  Counter naks_sent;
  Counter rnr_naks_sent;
  Counter packets_held;
  Counter ecn_marks;
  Counter cnps_sent;
  Counter cnps_received;
  Counter budget_stalls;
  Counter socket_overflows;
  Counter dropped_malformed;
  Counter dropped_icrc;
  Counter dropped_stray;
  Counter dropped_duplicate;
  Counter dropped_out_of_order;
};

enum class CounterKind : std::uint8_t {
  kTotal,  // The counter only grows.
  kLevel,  // The counter tells what holds now.
  kPeak,   // The highest value of a level so far.
};

struct CounterInfo {
  const char* name;
  Counter Counters::*member;
  CounterKind kind;
  const char* help;
};

[[nodiscard]] std::span<const CounterInfo> counter_table() noexcept;

}  // namespace roceway
