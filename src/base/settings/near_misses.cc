#include "base/settings/near_misses.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "base/settings/setting_values.h"
#include "base/settings/settings.h"
#include "base/text.h"

namespace roceway {
namespace {

// `name` in capitals, with underscores between its words.
std::string canonical(std::string_view name) {
  std::string result = to_upper(name);
  for (char& c : result) {
    if (c == '-' || c == '.') c = '_';
  }
  return result;
}

// The fewest insertions, deletions, replacements and swaps of neighbours from `a` to `b`.
std::size_t count_edits(std::string_view a, std::string_view b) {
  std::vector<std::size_t> table((a.size() + 1) * (b.size() + 1));
  const auto at = [&](std::size_t i, std::size_t j) -> std::size_t& {
    return table[i * (b.size() + 1) + j];
  };
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      at(i, j) = i + j;
      if (i == 0 || j == 0) continue;
      at(i, j) = std::min(
          {at(i - 1, j) + 1, at(i, j - 1) + 1, at(i - 1, j - 1) + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        at(i, j) = std::min(at(i, j), at(i - 2, j - 2) + 1);
      }
    }
  }
  return table.back();
}

// What follows Roceway's name, which may itself have a slip, in the name of a variable or a
// parameter.
std::optional<std::string> part_after_roceway(std::string_view typed) {
  std::string name = canonical(typed);
  for (const std::string_view start : {"OMPI_MCA_", "OMPI_", "PML_", "OSC_", "BTL_", "MTL_"}) {
    if (name.starts_with(start)) name.erase(0, start.size());
  }
  const std::size_t end = name.find('_');
  if (end == std::string::npos || count_edits(name.substr(0, end), "ROCEWAY") > 1) {
    return std::nullopt;
  }
  return name.substr(end + 1);
}

bool has_words(const std::string& whole, const std::string& words) {
  return ('_' + whole + '_').find('_' + words + '_') != std::string::npos;
}

const Setting* likely_setting(const std::string& typed) {
  const auto table = setting_table();
  const auto edits = [&](const Setting& each) { return count_edits(typed, canonical(each.name)); };
  const Setting& nearest = *std::ranges::min_element(table, {}, edits);
  // One edit turns a word of three letters into another: INC is a module system's, and not NIC.
  const std::size_t slips = typed.size() <= 3 ? 0 : std::max<std::size_t>(typed.size() / 4, 1);
  if (edits(nearest) <= slips) return &nearest;
  // TIMEOUT lacks a word of PEER_TIMEOUT, and UDP_PORTS has one too many.
  const auto found = std::ranges::find_if(table, [&](const Setting& each) {
    return has_words(canonical(each.name), typed) || has_words(typed, canonical(each.name));
  });
  return found != table.end() ? &*found : nullptr;
}

// The name that `setting` has in the place where `given` stands.
std::string name_in_place(const Setting& setting, const GivenValue& given) {
  if (!given.file.empty()) return parameter_name(setting);
  if (!canonical(given.name).starts_with(kParameterPrefix)) return variable_name(setting);
  return std::string{kParameterPrefix} + parameter_name(setting);
}

}  // namespace

std::vector<NearMiss> find_near_misses(const GivenValues& given) {
  std::vector<NearMiss> misses;
  for (const GivenValue& each : given) {
    const auto typed = part_after_roceway(each.name);
    const auto is_named = [&](const Setting& setting) { return names_setting(each, setting); };
    if (!typed || std::ranges::any_of(setting_table(), is_named)) continue;
    const Setting* const likely = likely_setting(*typed);
    // Nobody else has parameters with Roceway's name.
    if (likely == nullptr && each.precedence == Precedence::kVariable) continue;
    const std::string subject = each.file.empty() ? "the variable " + quote(each.name)
                                                  : quote(each.name) + " in " + quote(each.file);
    const std::string remedy = likely != nullptr
                                   ? "the likely name is " + name_in_place(*likely, each)
                                   : "`roceway info --settings` lists all";
    // Open MPI 5's launcher turns an entry of the user's file into a variable. The two count as one
    // miss.
    const std::size_t start =
        each.precedence == Precedence::kParameter ? kParameterPrefix.size() : 0;
    misses.push_back(
        {each.name.substr(start), subject + " names no setting and is ignored; " + remedy});
  }
  return misses;
}

std::vector<NearMiss> find_new_near_misses(const GivenValues& given) {
  const char* const names = std::getenv(kWarnedVariable);
  const std::string warned = ',' + std::string{names != nullptr ? names : ""} + ',';
  std::vector<NearMiss> misses = find_near_misses(given);
  std::erase_if(misses, [&](const NearMiss& miss) {
    return warned.find(',' + miss.name + ',') != std::string::npos;
  });
  return misses;
}

}  // namespace roceway
