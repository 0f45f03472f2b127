// What `roceway info` prints.
#pragma once

#include <cstdint>
#include <string>

namespace roceway::cli {

enum class Topic : std::uint8_t { kOverview, kSettings, kCounters };

// Markdown is the page under docs/. The overview has none, and gives text.
enum class Format : std::uint8_t { kText, kJson, kMarkdown };

[[nodiscard]] std::string describe(Topic topic, Format format);

}  // namespace roceway::cli
