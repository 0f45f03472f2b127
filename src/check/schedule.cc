#include "check/schedule.h"

#include <algorithm>
#include <utility>

namespace roceway::check {
namespace {

std::uint32_t most_rails_of(const Fabric& fabric) noexcept {
  std::size_t most = 0;
  for (const HostInfo& host : fabric.hosts) most = std::max(most, host.rails.size());
  return static_cast<std::uint32_t>(most);
}

}  // namespace

std::optional<std::uint32_t> target_in(std::uint32_t turn, std::uint32_t host,
                                       std::uint32_t hosts) noexcept {
  // In round r, two of the first `odd` hosts meet if their numbers add up to 2r. Host r would meet
  // itself, and meets the host `odd` instead, if there is one.
  const std::uint32_t odd = rounds_for(hosts);
  const std::uint32_t round = turn / 2;
  const std::uint32_t partner = host == odd     ? round
                                : host == round ? odd
                                                : (2 * round + odd - host) % odd;
  const bool measures = (host < partner) == (turn % 2 == 0);
  return partner < hosts && measures ? std::optional{partner} : std::nullopt;
}

std::vector<std::uint32_t> choose_turns(std::uint32_t hosts, std::optional<std::uint32_t> rounds) {
  constexpr std::uint32_t kMostHostsInFull = 32;
  // With a dead link and a second pass, so many rounds take under a minute.
  constexpr std::uint32_t kRoundsOfASample = 6;
  const std::uint32_t all = rounds_for(hosts);
  const std::uint32_t count =
      std::min(all, rounds.value_or(hosts <= kMostHostsInFull ? all : kRoundsOfASample));
  std::vector<std::uint32_t> turns;
  for (std::uint64_t i = 0; i < count; ++i) {
    const auto round = static_cast<std::uint32_t>(i * all / count);
    turns.insert(turns.end(), {2 * round, 2 * round + 1});
  }
  return turns;
}

Plan first_plan(const Fabric& fabric, std::optional<std::uint32_t> rounds) {
  const auto hosts = static_cast<std::uint32_t>(fabric.hosts.size());
  return {most_rails_of(fabric), choose_turns(hosts, rounds), {}};
}

Plan plan_for(const Fabric& fabric, std::vector<Path> paths) {
  const auto hosts = static_cast<std::uint32_t>(fabric.hosts.size());
  Plan plan{most_rails_of(fabric), {}, {}};
  for (const std::uint32_t turn : fabric.turns) {
    const auto is_due = [&](const Path& path) {
      return target_in(turn, path.from, hosts) == path.to;
    };
    if (std::ranges::any_of(paths, is_due)) plan.turns.push_back(turn);
  }
  plan.only = std::move(paths);
  return plan;
}

std::vector<Path> paths_between(std::span<const HostInfo> hosts, std::uint32_t from,
                                std::uint32_t to, const Routes& routes) {
  const std::vector<RailInfo>& own = hosts[from].rails;
  std::vector<Path> paths;
  std::vector<unsigned> direct_uses(own.size());
  std::vector<unsigned> routed_uses(own.size());
  for (std::size_t index = 0; index < hosts[to].rails.size(); ++index) {
    const IpAddress& address = hosts[to].rails[index].address;
    const auto is_at = [&](const RailInfo& rail) { return rail.address == address; };
    const auto is_near = [&](const RailInfo& rail) {
      return address.within(rail.address, rail.prefix);
    };
    // A container bridge has the same address on every host.
    if (address.is_loopback() || std::ranges::any_of(own, is_at)) continue;
    const bool routed = std::ranges::none_of(own, is_near);
    // Where several rails would do, they pair up in order.
    std::vector<unsigned>& uses = routed ? routed_uses : direct_uses;
    std::size_t best = own.size();
    for (std::size_t rail = 0; rail < own.size(); ++rail) {
      if (!(routed ? routes(rail, address) : is_near(own[rail]))) continue;
      if (best == own.size() || uses[rail] < uses[best]) best = rail;
    }
    if (best == own.size()) continue;
    ++uses[best];
    paths.push_back(
        {from, to, static_cast<std::uint16_t>(best), static_cast<std::uint16_t>(index), routed});
  }
  return paths;
}

}  // namespace roceway::check
