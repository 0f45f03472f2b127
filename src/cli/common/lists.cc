#include "cli/common/lists.h"

#include <algorithm>

namespace roceway::cli {

bool among(std::string_view word, Names words) {
  return std::ranges::find(words, word) != words.end();
}

std::string join(std::span<const std::string> words, std::string_view separator) {
  std::string text;
  for (const std::string& word : words)
    text.append(&word == words.data() ? "" : separator).append(word);
  return text;
}

bool has_item(std::string_view list, char separator, const std::string& item) {
  return (separator + std::string{list} + separator).find(separator + item + separator) !=
         std::string::npos;
}

std::string prepend(const std::string& item, char separator, const std::string& list) {
  if (list.empty()) return item;
  return (list + separator).starts_with(item + separator) ? list : item + separator + list;
}

std::string append(const std::string& list, char separator, const std::string& item) {
  if (list.empty()) return item;
  return has_item(list, separator, item) ? list : list + separator + item;
}

}  // namespace roceway::cli
