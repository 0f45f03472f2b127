// Who measures whom, and when. Hosts meet in pairs, as in a round-robin tournament. A round has two
// turns, one for each direction, so that a host is never in two measurements at once.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "check/results.h"

namespace roceway::check {

constexpr std::uint32_t rounds_for(std::uint32_t hosts) noexcept {
  return hosts < 2 ? 0 : hosts - 1 + hosts % 2;
}

// The host that `host` measures in `turn`, if any.
[[nodiscard]] std::optional<std::uint32_t> target_in(std::uint32_t turn, std::uint32_t host,
                                                     std::uint32_t hosts) noexcept;

// The turns of at most `rounds` rounds, spread evenly over the tournament. By default every pair of
// up to 32 hosts meets, and in a larger cluster each host meets six others.
[[nodiscard]] std::vector<std::uint32_t> choose_turns(std::uint32_t hosts,
                                                      std::optional<std::uint32_t> rounds);

// The plan of the first pass, which measures every path in the turns of choose_turns().
[[nodiscard]] Plan first_plan(const Fabric& fabric, std::optional<std::uint32_t> rounds);
// The plan of the second pass, which measures `paths` again, each in the turn that it had.
[[nodiscard]] Plan plan_for(const Fabric& fabric, std::vector<Path> paths);

// Whether a job would send from this host's rail of that index to an address outside its subnets.
using Routes = std::function<bool(std::size_t rail, const IpAddress& remote)>;

// A path to each rail of `to`: from a rail in its subnet, or else from a rail that `routes` allows.
[[nodiscard]] std::vector<Path> paths_between(std::span<const HostInfo> hosts, std::uint32_t from,
                                              std::uint32_t to, const Routes& routes);

}  // namespace roceway::check
