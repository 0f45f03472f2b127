// How a case is declared. Includes what nearly every case needs.
#pragma once

#include <mpi.h>

#include <cstdint>

#include "test/mpi/harness/buffer.h"
#include "test/mpi/harness/check.h"
#include "test/mpi/harness/counters.h"
#include "test/mpi/harness/group.h"
#include "test/mpi/harness/options.h"

namespace roceway::mpi_test {

enum class Ranks : std::uint8_t { kPair, kWorld };

struct Case {
  const char* topic;
  const char* name;
  Ranks ranks;
  void (*body)(const Group& group);
  bool needs_roceway;
};

bool add_case(const Case& added) noexcept;

}  // namespace roceway::mpi_test

#define DEFINE_CASE(topic, name, ranks, parameter, needs_roceway)                     \
  void name(const Group&);                                                            \
  const bool name##_added = add_case({#topic, #name, ranks, &(name), needs_roceway}); \
  void name(parameter)

// Runs on two ranks, `pair`. A job of four runs it on two pairs at once, in every pairing that
// rank 0 has with ranks 1 and 2.
#define PAIR_CASE(topic, name) DEFINE_CASE(topic, name, Ranks::kPair, const Group& pair, false)

// A PAIR_CASE of what only Roceway promises. With --stock it is skipped, and the job says so.
#define ROCEWAY_PAIR_CASE(topic, name) \
  DEFINE_CASE(topic, name, Ranks::kPair, const Group& pair, true)

// Runs on all ranks, `world`. Nothing has been sent yet if it is the job's first case.
#define WORLD_CASE(topic, name) DEFINE_CASE(topic, name, Ranks::kWorld, const Group& world, false)
