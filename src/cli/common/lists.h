// Lists that are written as one text, such as a search path or the value of UCX_TLS.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace roceway::cli {

using Words = std::vector<std::string>;
using Names = std::initializer_list<std::string_view>;

[[nodiscard]] bool among(std::string_view word, Names words);

[[nodiscard]] std::string join(std::span<const std::string> words, std::string_view separator);

[[nodiscard]] bool has_item(std::string_view list, char separator, const std::string& item);
// `list` with `item` in front, unless `item` is the first already.
[[nodiscard]] std::string prepend(const std::string& item, char separator, const std::string& list);
// `list` with `item` at its end, unless the list has `item` anywhere.
[[nodiscard]] std::string append(const std::string& list, char separator, const std::string& item);

}  // namespace roceway::cli
