// The small files of /proc and /sys. Each may be missing or forbidden, and then reads as empty.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace roceway {

[[nodiscard]] std::string read_file(const std::string& path);
// The first, without its end.
[[nodiscard]] std::string read_line(const std::string& path);
// Nothing for a negative one either, which is how the kernel says "unknown".
[[nodiscard]] std::optional<std::uint64_t> read_number(const std::string& path);
[[nodiscard]] std::string read_link(const std::string& path);
// Sorted, without "." and "..".
[[nodiscard]] std::vector<std::string> list_folder(const std::string& path);

}  // namespace roceway
