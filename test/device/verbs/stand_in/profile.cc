#include "test/device/verbs/stand_in/profile.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

namespace roceway::test::stand_in {
namespace {

constexpr std::uint8_t kLanesOf50 = 64;
constexpr std::uint8_t kLanesOf100 = 128;

constexpr std::array kProfiles{
    Profile{.name = "mlx5",
            .flush = Flush::kLate,
            .thread_domains = true,
            .extended_posts = true,
            .high_numbers = true,
            .port_query = std::chrono::microseconds{500},
            .lane_speed = kLanesOf50},
    Profile{.name = "bnxt_re",
            .max_inline = 96,
            .flush = Flush::kLost,
            .resizes = false,
            .masks_source_numbers = true},
    Profile{.name = "bnxt_re_beside_mlx5",
            .max_inline = 96,
            .flush = Flush::kLost,
            .resizes = false,
            .high_numbers = true,
            .masks_source_numbers = true},
    Profile{.name = "irdma", .max_inline = 101, .shared_queues = false},
    Profile{.name = "qedr", .max_inline = 256, .resizes = false},
    Profile{.name = "hns",
            .max_inline = 32,
            .inlining = Inlining::kGrantsLess,
            .resizes = false,
            .thread_domains = true},
    Profile{.name = "mana",
            .inlining = Inlining::kIgnored,
            .shared_queues = false,
            .datagrams = false,
            .resizes = false,
            .tells_largest_message = false,
            .posts_after_failure = false},
    Profile{.name = "dying", .fault = Fault::kDies},
    Profile{.name = "dropping", .fault = Fault::kDrops},
    Profile{.name = "erring", .fault = Fault::kErrs},
    Profile{.name = "v1", .v1_alone = true},
    Profile{.name = "infiniband", .lane_speed = kLanesOf100, .infiniband = true},
    Profile{.name = "stingy", .refuses_shared_queues = true, .deepest_datagram_queue = 1}};

std::optional<Profile> of_the_test;

}  // namespace

Profile profile_named(std::string_view name) {
  for (const Profile& profile : kProfiles) {
    if (name == profile.name) return profile;
  }
  std::fprintf(
      stderr, "stand-in: there is no profile \"%.*s\"; see test/device/verbs/stand_in/profile.cc\n",
      static_cast<int>(name.size()), name.data());
  std::abort();
}

Choice::Choice(const Profile& profile) { of_the_test = profile; }

Choice::~Choice() { of_the_test.reset(); }

std::optional<Profile> chosen_for(std::string_view device) {
  const char* const variable = std::getenv("STAND_IN");
  if (of_the_test || variable == nullptr) return of_the_test;
  for (std::string_view rest = variable; !rest.empty();) {
    const std::string_view entry = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(rest.size(), entry.size() + 1));
    const std::size_t sign = entry.find('=');
    if (sign == std::string_view::npos) return profile_named(entry);
    if (entry.substr(0, sign) == device) return profile_named(entry.substr(sign + 1));
  }
  return std::nullopt;
}

}  // namespace roceway::test::stand_in
