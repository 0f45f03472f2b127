#include "base/settings/setting_values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <initializer_list>
#include <limits>
#include <utility>

namespace roceway {
namespace {

using namespace std::string_view_literals;

// The last two are the no-break space and the byte-order mark, which come with pasted text.
constexpr std::array kSpaces{" "sv, "\t"sv, "\r"sv, "\n"sv, "\u00a0"sv, "\ufeff"sv};

constexpr auto kQuotes = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}});

std::string_view trim(std::string_view text) noexcept {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

bool is_control(char c) noexcept { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }

// Not tolower(), whose answer depends on the locale that the MPI program has set.
char lower(char c) noexcept { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [text](std::string_view word) { return std::ranges::equal(text, word, {}, lower); });
}

template <typename Number>
std::optional<Number> parse_digits(std::string_view text, int base = 10) noexcept {
  Number value = 0;
  const char* end = text.data() + text.size();
  // NOLINTNEXTLINE(*-stringview-data-usage): it is given the end.
  const auto [stop, error] = std::from_chars(text.data(), end, value, base);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

struct Quantity {
  std::string_view number;
  std::string_view unit;
};

Quantity split_quantity(std::string_view text) {
  const std::size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  return {text.substr(0, end), trim(text.substr(end))};
}

// A decimal number times `unit`, rounded down. In integers, so that a limit is met exactly.
std::optional<std::uint64_t> scale(std::string_view number, std::uint64_t unit) {
  const std::size_t point = std::min(number.find('.'), number.size());
  const std::string_view fraction = number.substr(std::min(point + 1, number.size()));
  if (fraction.find('.') != std::string_view::npos) return std::nullopt;
  const auto whole =
      parse_digits<std::uint64_t>(point == 0 && !fraction.empty() ? "0" : number.substr(0, point));
  if (!whole) return std::nullopt;

  std::uint64_t part = 0;
  for (auto digit = fraction.rbegin(); digit != fraction.rend(); ++digit) {
    part = (part + static_cast<std::uint64_t>(*digit - '0') * unit) / 10;
  }
  if (*whole > (std::numeric_limits<std::uint64_t>::max() - part) / unit) return std::nullopt;
  return *whole * unit + part;
}

std::optional<Duration> time_unit(std::string_view unit) {
  if (is_one_of(unit, {"ms", "msec", "millisecond", "milliseconds"})) return 1ms;
  if (is_one_of(unit, {"", "s", "sec", "secs", "second", "seconds"})) return 1s;
  if (is_one_of(unit, {"m", "min", "mins", "minute", "minutes"})) return 1min;
  if (is_one_of(unit, {"h", "hr", "hrs", "hour", "hours"})) return 1h;
  return std::nullopt;
}

// The size of the first name in a list, or nothing if its brackets or braces do not pair.
std::optional<std::size_t> size_of_first_name(std::string_view list) {
  std::string closers;
  std::size_t size = 0;
  for (const char c : list) {
    if (closers.empty() && ", \t\r\n"sv.find(c) != std::string_view::npos) break;
    if (c == '[' || c == '{') closers += c == '[' ? ']' : '}';
    if (c == ']' || c == '}') {
      if (!closers.ends_with(c)) return std::nullopt;
      closers.pop_back();
    }
    ++size;
  }
  return closers.empty() ? std::optional{size} : std::nullopt;
}

}  // namespace

std::string_view bare_value(std::string_view text) noexcept {
  text = trim(text);
  for (const auto& [open, close] : kQuotes) {
    if (text.size() < open.size() + close.size() || !text.starts_with(open)) continue;
    // In "a","b" the first quote does not pair with the last.
    if (text.find(close, open.size()) != text.size() - close.size()) continue;
    text.remove_prefix(open.size());
    text.remove_suffix(close.size());
    text = trim(text);
  }
  return text;
}

std::string quote(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string result = "\"";
  for (const char c : text) {
    if (const std::size_t at = "\n\r\t\"\\"sv.find(c); at != std::string_view::npos) {
      result += {'\\', "nrt\"\\"[at]};
    } else if (is_control(c)) {
      result += {'\\', 'x', kHex[c / 16], kHex[c % 16]};
    } else {
      result += c;
    }
  }
  return result + '"';
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  const auto [number, unit] = split_quantity(text);
  if (is_one_of(unit, {"", "b", "byte", "bytes"})) {
    // No fraction of a byte: "8.192" may be meant as 8192.
    return parse_digits<std::uint64_t>(number);
  }
  const std::size_t power = "kmgt"sv.find(lower(unit.front()));
  if (power == std::string_view::npos || !is_one_of(unit.substr(1), {"", "b", "i", "ib"})) {
    return std::nullopt;
  }
  return scale(number, std::uint64_t{1024} << (10 * power));
}

std::optional<Duration> parse_duration(std::string_view text) {
  const auto [number, unit_name] = split_quantity(text);
  const auto unit = time_unit(unit_name);
  if (!unit) return std::nullopt;
  const auto ticks = scale(number, unit->count());
  if (!ticks || std::cmp_greater(*ticks, Duration::max().count())) return std::nullopt;
  return Duration{static_cast<Duration::rep>(*ticks)};
}

bool is_auto(std::string_view text) { return is_one_of(text, {"auto", "automatic", "default"}); }

std::optional<bool> parse_switch(std::string_view text) {
  if (is_one_of(text, {"on", "yes", "y", "true", "t", "1", "enable", "enabled"})) return true;
  if (is_one_of(text, {"off", "no", "n", "false", "f", "0", "disable", "disabled"})) return false;
  return std::nullopt;
}

std::optional<LogLevel> parse_log_level(std::string_view text) {
  if (is_one_of(text, {"error", "errors"})) return LogLevel::kError;
  if (is_one_of(text, {"warning", "warnings", "warn"})) return LogLevel::kWarning;
  if (is_one_of(text, {"info"})) return LogLevel::kInfo;
  return std::nullopt;
}

std::optional<CongestionControl> parse_congestion_control(std::string_view text) {
  if (is_auto(text)) return CongestionControl::kAuto;
  if (is_one_of(text, {"dcqcn"})) return CongestionControl::kDcqcn;
  if (is_one_of(text, {"timely"})) return CongestionControl::kTimely;
  if (is_one_of(text, {"none"})) return CongestionControl::kOff;
  const auto on = parse_switch(text);
  if (!on) return std::nullopt;
  return *on ? CongestionControl::kAuto : CongestionControl::kOff;
}

std::optional<NicUse> parse_nic_use(std::string_view text) {
  if (is_auto(text)) return NicUse::kAuto;
  if (is_one_of(text, {"required", "require"})) return NicUse::kRequired;
  const auto on = parse_switch(text);
  if (!on) return std::nullopt;
  return *on ? NicUse::kRequired : NicUse::kOff;
}

std::optional<EndpointUse> parse_endpoint_use(std::string_view text) {
  if (is_auto(text)) return EndpointUse::kAuto;
  if (is_one_of(text, {"rc"})) return EndpointUse::kRc;
  if (is_one_of(text, {"ud"})) return EndpointUse::kUd;
  return std::nullopt;
}

std::optional<NicLimits> parse_nic_limits(std::string_view text) {
  constexpr auto kNames = std::to_array<std::pair<std::string_view, bool NicLimits::*>>(
      {{"no_srq", &NicLimits::no_srq},
       {"no_inline", &NicLimits::no_inline},
       {"no_atomics", &NicLimits::no_atomics},
       {"no_ud", &NicLimits::no_ud},
       {"one_read", &NicLimits::one_read},
       {"small_messages", &NicLimits::small_messages}});
  NicLimits limits;
  if (is_one_of(text, {"none"})) return limits;
  auto names = parse_names(text);
  if (!names) return std::nullopt;
  for (std::string& name : *names) {
    std::ranges::replace(name, '-', '_');
    const auto* const known = std::ranges::find_if(
        kNames, [&name](const auto& entry) { return is_one_of(name, {entry.first}); });
    if (known == kNames.end()) return std::nullopt;
    limits.*known->second = true;
  }
  if (names->empty()) {
    for (const auto& [name, limit] : kNames) limits.*limit = true;
  }
  return limits;
}

std::optional<std::uint8_t> parse_byte(std::string_view text) {
  const bool hexadecimal = is_one_of(text.substr(0, 2), {"0x"});
  return hexadecimal ? parse_digits<std::uint8_t>(text.substr(2), 16)
                     : parse_digits<std::uint8_t>(text);
}

std::optional<PortRange> parse_port_range(std::string_view text) {
  std::string_view first_text = text;
  std::string_view last_text = text;
  for (const std::string_view dash : {"-"sv, ":"sv, ".."sv, "\u2013"sv}) {
    if (const std::size_t at = text.find(dash); at != std::string_view::npos) {
      first_text = trim(text.substr(0, at));
      last_text = trim(text.substr(at + dash.size()));
    }
  }
  const auto first = parse_digits<std::uint16_t>(first_text);
  const auto last = parse_digits<std::uint16_t>(last_text);
  if (!first || !last || *first > *last) return std::nullopt;
  return PortRange{*first, *last};
}

std::optional<std::vector<std::string>> parse_names(std::string_view text) {
  std::vector<std::string> names;
  if (is_one_of(text, {"all"})) return names;
  while (!text.empty()) {
    const auto end = size_of_first_name(text);
    if (!end) return std::nullopt;
    const std::string_view name = bare_value(text.substr(0, *end));
    text.remove_prefix(std::min(*end + 1, text.size()));
    // These are what is left of a comment, an unexpanded variable or a stray quote.
    if (std::ranges::any_of(name, is_control) ||
        name.find_first_of("\"'`$;#=") != std::string_view::npos) {
      return std::nullopt;
    }
    if (!name.empty()) names.emplace_back(name);
  }
  if (names.empty()) return std::nullopt;
  return names;
}

bool is_all(std::string_view text) {
  const auto names = parse_names(text);
  return names && names->empty();
}

}  // namespace roceway
