#include "fabric/rail_selection.h"

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "base/log.h"
#include "base/settings/rail_list.h"
#include "base/settings/setting_values.h"
#include "base/text.h"
#include "fabric/shortlist.h"

namespace roceway::fabric {
namespace {

// As in Open MPI's own lists, a ^ before the first entry holds for all entries.
bool excludes(const std::string& entry, std::span<const std::string> wanted) {
  return wanted.front().starts_with('^') || is_exclusion(entry);
}

// The entries that ask for a rail which is down or absent, in quotes.
std::vector<std::string> missing_entries(std::span<const Rail> all,
                                         std::span<const std::string> wanted) {
  std::vector<std::string> missing;
  for (const std::string& entry : wanted) {
    const auto is_match = [&](const Rail& rail) {
      return entry_matches(entry, rail.interface, rail.address);
    };
    if (!excludes(entry, wanted) && std::ranges::none_of(all, is_match)) {
      missing.push_back(quote(entry));
    }
  }
  return missing;
}

std::string describe_entries(std::span<const std::string> missing) {
  return "the setting rails (ROCEWAY_RAILS) has " + listed(missing) + ", which " +
         (missing.size() == 1 ? "matches" : "match") + " nothing";
}

std::string describe(std::span<const Rail> rails) {
  std::string text;
  for (const Rail& rail : rails) {
    text += (text.empty() ? "" : ", ") + rail.interface + " (" + rail.address.text() + '/' +
            std::to_string(rail.prefix) + ')';
  }
  return text.empty() ? "none" : text;
}

}  // namespace

bool is_wanted(const Rail& rail, std::span<const std::string> wanted, bool loopback_too) {
  const auto leaves_out = [&](const std::string& entry) { return excludes(entry, wanted); };
  bool taken =
      std::ranges::all_of(wanted, leaves_out) && (loopback_too || !rail.address.is_loopback());
  for (const std::string& entry : wanted) {
    if (!entry_matches(entry, rail.interface, rail.address)) continue;
    if (leaves_out(entry)) return false;
    taken = true;
  }
  return taken;
}

std::vector<Rail> select_rails(std::span<const Rail> all, std::span<const std::string> wanted) {
  const bool only_loopback =
      std::all_of(all.begin(), all.end(), [](const Rail& r) { return r.address.is_loopback(); });
  std::vector<Rail> chosen;
  std::ranges::copy_if(all, std::back_inserter(chosen),
                       [&](const Rail& rail) { return is_wanted(rail, wanted, only_loopback); });
  if (chosen.empty() && !wanted.empty()) {
    if (const std::vector<std::string> missing = missing_entries(all, wanted); !missing.empty()) {
      throw Error{describe_entries(missing) + " on " + host_name() +
                  "; allowed: the name, a pattern or the subnet of an interface " +
                  "that is up: " + describe(all)};
    }
    throw Error{"the setting rails (ROCEWAY_RAILS) leaves no interface on " + host_name() +
                "; it has: " + describe(all)};
  }
  if (chosen.empty()) {
    throw Error{host_name() + " has no interface that is up and has an IP address; bring one up"};
  }
  std::stable_sort(chosen.begin(), chosen.end(), [](const Rail& a, const Rail& b) {
    return std::tuple{!a.doubtful, a.speed, a.mtu, a.address.is_v4()} >
           std::tuple{!b.doubtful, b.speed, b.mtu, b.address.is_v4()};
  });
  return shortlist(chosen);
}

std::string describe_missing_rails(std::span<const Rail> all, std::span<const std::string> wanted) {
  const std::vector<std::string> missing = missing_entries(all, wanted);
  const auto is_taken = [&](const Rail& rail) { return is_wanted(rail, wanted); };
  if (missing.empty() || std::ranges::none_of(all, is_taken)) return "";
  return describe_entries(missing) +
         " that is up, so the other rails carry the traffic; check the link, or correct the list";
}

}  // namespace roceway::fabric
