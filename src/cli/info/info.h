// What `roceway info` prints.
#pragma once

#include <cstdint>
#include <string>

namespace roceway::cli {

enum class Topic : std::uint8_t { kOverview, kSettings, kCounters };

// Markdown is the page under docs/. The overview has no such page, and gives text.
enum class Format : std::uint8_t { kText, kJson, kMarkdown };

struct Description {
  std::string text;
  bool has_problem = false;  // The overview has found that no job could start here.
};

// The overview judges this host's limits for a job on so many hosts.
[[nodiscard]] Description describe(Topic topic, Format format, unsigned hosts);

}  // namespace roceway::cli
