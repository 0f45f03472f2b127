// Text: splitting it, and numbers, names and tables for people to read.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace roceway {

// `text` with its ASCII letters in capitals, whatever locale the MPI program has set.
[[nodiscard]] std::string to_upper(std::string_view text);

// The fields of `text`, each of which ends at one of the characters in `separators`, or with the
// text. "a,,b," has the fields "a", "" and "b".
[[nodiscard]] std::vector<std::string> split_fields(std::string_view text,
                                                    std::string_view separators);
// As split_fields(), without the empty fields.
[[nodiscard]] std::vector<std::string> split(std::string_view text, std::string_view separators);

// Text from outside as valid UTF-8 with no control characters, so that it cannot steer a terminal
// or start a line. Any other byte becomes '?'.
[[nodiscard]] std::string printable(std::string_view text);

// "12.5" for (12.49, 1).
[[nodiscard]] std::string fixed(double value, int decimals);
// Three digits and a decimal prefix: "950", "1.20k", "34.5M".
[[nodiscard]] std::string scaled(double value);
// "85%" for 0.85, and "0.4%" below one in a hundred.
[[nodiscard]] std::string percent(double share);
// "12.3 s" with one decimal. From two minutes on it is "45 min", and then "2.5 h".
[[nodiscard]] std::string describe_time(double seconds, int decimals);
// "1 rank", "2 ranks".
[[nodiscard]] std::string counted(std::size_t count, const std::string& noun);
// "a, b and c". Past `most` words, "a, b and 7 more".
[[nodiscard]] std::string listed(std::span<const std::string> words, std::size_t most = 8);

// Columns as wide as their widest cells, indented by two spaces. Cells are made printable.
class Table {
 public:
  // A heading that starts with '>' heads a column of numbers, which is set flush right.
  explicit Table(std::vector<std::string> headings);
  void add(std::vector<std::string> cells);
  [[nodiscard]] bool empty() const noexcept { return rows_.size() == 1; }
  [[nodiscard]] std::string text() const;
  // The first row has the headings.
  [[nodiscard]] const std::vector<std::vector<std::string>>& rows() const noexcept { return rows_; }
  [[nodiscard]] bool is_flush_right(std::size_t column) const { return flush_right_[column]; }

 private:
  std::vector<bool> flush_right_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace roceway
