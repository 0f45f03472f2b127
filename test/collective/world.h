// All ranks of a collective in one process, with messages that take no I/O.
#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <vector>

#include "collective/algorithms/algorithms.h"
#include "collective/cursor.h"

namespace roceway::collective {

using Words = std::vector<std::uint64_t>;
inline constexpr std::size_t kWord = sizeof(std::uint64_t);

// What has crossed between hosts.
struct Traffic {
  std::size_t messages = 0;
  std::size_t packets = 0;  // Of 1 KiB, which is RoCE's MTU on a link of 1500 bytes.
  std::size_t rounds = 0;   // The longest chain of messages that each wait for the one before.
  std::size_t most_by_a_rank = 0;  // Bytes sent.
  std::size_t most_by_a_host = 0;
};

// A send ends only with its receive, which is the timing most prone to deadlock. Pairs that have
// both started end in a random order, and only then are their bytes copied.
class World {
 public:
  struct Rank {
    Words input;
    Words output;
    bool in_place = false;  // The input is then at the start of `output`.
    Schedule schedule;
  };

  World(const Placement& placement, std::uint64_t seed)
      : ranks(placement.ranks()), placement_{placement}, random_{seed} {}

  // `describe` gives a rank its buffers and its schedule. Fails the test on a deadlock, on messages
  // that do not pair up, and on a step outside its area.
  void run(Kernel kernel, const std::function<void(Member, Rank&)>& describe);

  std::vector<Rank> ranks;
  Traffic traffic;

 private:
  const Placement& placement_;
  std::mt19937_64 random_;
};

}  // namespace roceway::collective
