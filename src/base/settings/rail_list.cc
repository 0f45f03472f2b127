#include "base/settings/rail_list.h"

#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <system_error>
#include <utility>

#include "base/settings/setting_values.h"
#include "base/text.h"

namespace roceway {
namespace {

std::optional<unsigned> small_number(std::string_view text) {
  std::uint16_t number = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && stop == text.end() ? std::optional<unsigned>{number}
                                                    : std::nullopt;
}

struct Subnet {
  IpAddress network;
  unsigned prefix = 0;
};

// An address alone is a subnet of one address.
std::optional<Subnet> parse_subnet(std::string_view text) {
  const std::size_t slash = text.find('/');
  const auto network = IpAddress::parse(std::string{text.substr(0, slash)});
  if (!network) return std::nullopt;
  const auto bits = static_cast<unsigned>(8 * network->bytes().size());
  const auto prefix = slash == std::string_view::npos ? bits : small_number(text.substr(slash + 1));
  if (!prefix || *prefix > bits) return std::nullopt;
  return Subnet{*network, *prefix};
}

// "8|9|10" for "8-10" or "8..10", and "08|09|10" for "08-10".
std::optional<std::string> spell_out_range(std::string_view range) {
  const std::size_t width = range.find_first_of("-.");
  if (width == std::string_view::npos) return std::nullopt;
  const std::string_view last_text = range.substr(width + (range.substr(width, 2) == ".." ? 2 : 1));
  const auto first = small_number(range.substr(0, width));
  const auto last = small_number(last_text);
  const bool is_vlan = range[width] == '.' && range.substr(width, 2) != "..";
  if (is_vlan || !first || !last || *first > *last || last_text.size() < width) return std::nullopt;
  std::string numbers;
  for (unsigned number = *first; number <= *last; ++number) {
    const std::string digits = std::to_string(number);
    if (!numbers.empty()) numbers += '|';
    numbers += std::string(width - std::min(width, digits.size()), '0') + digits;
  }
  return numbers;
}

// `group` has its brackets or braces. To a shell [10,11] and [8-11] are sets of single characters,
// but people who write them mean what Slurm's host lists do.
std::string translate_group(std::string_view group) {
  const std::string_view items = group.substr(1, group.size() - 2);
  const bool is_list = items.find(',') != std::string_view::npos || spell_out_range(items);
  if (!is_list || is_exclusion(items)) return std::string{group};
  std::string choices;
  for (const std::string& field : split_fields(items, ",")) {
    const std::string item{bare_value(field)};
    const bool is_letters = item.size() == 3 && item[1] == '-';
    if (!choices.empty()) choices += '|';
    choices += spell_out_range(item).value_or(is_letters ? '[' + item + ']' : item);
  }
  return "@(" + choices + ')';
}

// A pattern for fnmatch() with FNM_EXTMATCH.
std::string translate_pattern(std::string_view text) {
  std::string pattern;
  for (std::size_t open = 0; (open = text.find_first_of("[{")) != std::string_view::npos;) {
    const std::size_t close = text.find(text[open] == '[' ? ']' : '}', open);
    if (close == std::string_view::npos) break;
    pattern += text.substr(0, open);
    pattern += translate_group(text.substr(open, close + 1 - open));
    text.remove_prefix(close + 1);
  }
  return pattern += text;
}

std::string_view without_mark(std::string_view entry) {
  return entry.substr(is_exclusion(entry) ? 1 : 0);
}

// An entry that can match nothing on any host is a slip, which an exclusion would hide for good.
bool is_well_formed(std::string_view entry) {
  const std::string_view name = without_mark(entry);
  if (name.empty() || is_exclusion(name) || is_all(name)) return false;
  return name.find('/') == std::string_view::npos || parse_subnet(name).has_value();
}

}  // namespace

std::optional<std::vector<std::string>> parse_rails(std::string_view text) {
  const auto names = parse_names(text);
  if (!names) return std::nullopt;
  std::vector<std::string> entries;
  std::string mark;  // A ! or ^ that a space has parted from its name.
  bool has_all = false;
  for (const std::string& name : *names) {
    std::string entry = std::exchange(mark, "") + name;
    if (without_mark(entry).empty()) {
      mark = entry;
    } else if (is_all(entry)) {
      has_all = true;
    } else if (is_well_formed(entry)) {
      entries.push_back(std::move(entry));
    } else {
      return std::nullopt;
    }
  }
  // Beside "all", a name would either add nothing or be meant as an exclusion.
  if (!mark.empty() || (has_all && !std::ranges::all_of(entries, is_exclusion))) {
    return std::nullopt;
  }
  return entries;
}

bool is_exclusion(std::string_view entry) noexcept {
  return entry.starts_with('^') || entry.starts_with('!');
}

bool entry_matches(std::string_view entry, const std::string& interface, const IpAddress& address) {
  const std::string_view name = without_mark(entry);
  if (const auto subnet = parse_subnet(name)) {
    return address.within(subnet->network, subnet->prefix);
  }
  const std::string pattern = translate_pattern(name);
  return fnmatch(pattern.c_str(), interface.c_str(), FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

}  // namespace roceway
