#include "base/text.h"

#include <algorithm>
#include <array>
#include <cstdio>

namespace roceway {
namespace {

bool continues(char c) noexcept { return (c & 0xc0) == 0x80; }

// The length of the character at the start of `text`, or 0 if that is a control or not UTF-8.
std::size_t character_size(std::string_view text) noexcept {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return first >= 0x20 && first != 0x7f ? 1 : 0;
  const std::size_t size = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
  if (first < 0xc0 || first > 0xf4 || text.size() < size) return 0;
  char32_t code = first & (0x7fU >> size);
  for (const char c : text.substr(1, size - 1)) {
    if (!continues(c)) return 0;
    code = code << 6 | (c & 0x3f);
  }
  constexpr std::array<char32_t, 3> kLowest{0xa0, 0x800, 0x1'0000};
  const bool surrogate = code >= 0xd800 && code < 0xe000;
  return code >= kLowest[size - 2] && code <= 0x10'ffff && !surrogate ? size : 0;
}

std::size_t width(const std::string& text) noexcept {
  return text.size() - static_cast<std::size_t>(std::count_if(text.begin(), text.end(), continues));
}

}  // namespace

std::string to_upper(std::string_view text) {
  std::string result{text};
  for (char& c : result) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return result;
}

std::vector<std::string> split_fields(std::string_view text, std::string_view separators) {
  std::vector<std::string> fields;
  while (!text.empty()) {
    const std::size_t size = std::min(text.find_first_of(separators), text.size());
    fields.emplace_back(text.substr(0, size));
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  return fields;
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> fields = split_fields(text, separators);
  std::erase(fields, "");
  return fields;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t size = character_size(text);
    result += size != 0 ? text.substr(0, size) : "?";
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return result;
}

std::string fixed(double value, int decimals) {
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "%.*f", decimals, value);
  return text.data();
}

std::string scaled(double value) {
  constexpr std::string_view kPrefixes = "kMGTPE";
  std::size_t steps = 0;
  for (; value >= 999.5 && steps < kPrefixes.size(); ++steps) value /= 1000;
  if (steps == 0) return fixed(value, value > 0 && value < 0.95 ? 1 : 0);
  return fixed(value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0) + kPrefixes[steps - 1];
}

std::string percent(double share) {
  return fixed(100 * share, share >= 0.0005 && share < 0.0095 ? 1 : 0) + '%';
}

std::string describe_time(double seconds, int decimals) {
  if (seconds < 120) return fixed(seconds, decimals) + " s";
  return seconds < 7200 ? fixed(seconds / 60, 0) + " min" : fixed(seconds / 3600, 1) + " h";
}

std::string counted(std::size_t count, const std::string& noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

std::string listed(std::span<const std::string> words, std::size_t most) {
  std::string text;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i == most) return text + " and " + std::to_string(words.size() - most) + " more";
    text += (i == 0 ? "" : i + 1 == words.size() ? " and " : ", ") + words[i];
  }
  return text;
}

Table::Table(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    flush_right_.push_back(heading.starts_with('>'));
    if (flush_right_.back()) heading.erase(0, 1);
  }
  add(std::move(headings));
}

void Table::add(std::vector<std::string> cells) {
  cells.resize(flush_right_.size());
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::text() const {
  std::vector<std::size_t> widths(flush_right_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width(row[i]));
  }
  std::string text;
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width(row[i]), ' ');
      text += "  " + (flush_right_[i] ? padding + row[i] : row[i] + padding);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace roceway
