// The small files of /proc and /sys. Each may be missing or forbidden, and then reads as empty.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace roceway {

[[nodiscard]] std::string read_file(const std::string& path);
// The file's first line, without its newline.
[[nodiscard]] std::string read_line(const std::string& path);
// The number at the start of the file. A negative number, which is how the kernel says "unknown",
// gives nothing.
[[nodiscard]] std::optional<std::uint64_t> read_number(const std::string& path);
[[nodiscard]] std::string read_link(const std::string& path);
// The folder's entries, sorted, without "." and "..".
[[nodiscard]] std::vector<std::string> list_folder(const std::string& path);

}  // namespace roceway
