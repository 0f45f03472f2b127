#include "device/memory/mappings.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <array>
#include <cinttypes>
#include <cstdio>
#include <string>

#include "base/error.h"

namespace roceway::device {
namespace {

// The argument of PROCMAP_QUERY, which older headers lack. It came with Linux 6.11.
struct MappingQuery {
  std::uint64_t size, flags, address;
  std::uint64_t start, end, rights, page_size, offset, inode;
  std::uint32_t major, minor, name_size, build_id_size;
  std::uint64_t name, build_id;
};
constexpr auto kQueryMapping = _IOWR('f', 17, MappingQuery);
constexpr std::uint64_t kSharedMapping = 8;

// "7f10a000-7f10c000 rw-p 00000000 00:00 0 [heap]".
std::optional<Mapping> parse_mapping(const std::string& line) noexcept {
  Mapping mapping;
  char sharing = 0;
  char inode = 0;  // The first digit of the inode's number.
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel's addresses fit.
  if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %*3c%c %*s %*s %c", &mapping.start,
                  &mapping.end, &sharing, &inode) != 4) {
    return std::nullopt;
  }
  mapping.private_anonymous = sharing == 'p' && inode == '0';
  return mapping;
}

}  // namespace

Mappings::Mappings() : file_{open("/proc/self/maps", O_RDONLY | O_CLOEXEC)} {
  if (!file_) {
    throw Error{"/proc/self/maps cannot be opened: " + describe_errno() +
                "; mount /proc, and see ulimit -n"};
  }
}

std::optional<Mapping> Mappings::find(std::uint64_t address) const {
  MappingQuery query{};
  query.size = sizeof query;
  query.address = address;
  if (ioctl(file_.get(), kQueryMapping, &query) == 0) {
    return Mapping{query.start, query.end,
                   (query.rights & kSharedMapping) == 0 && query.inode == 0};
  }
  std::optional<Mapping> found;
  visit_while([&](const Mapping& mapping) {
    if (mapping.start <= address && address < mapping.end) found = mapping;
    return mapping.end <= address;
  });
  return found;
}

void Mappings::visit_while(const std::function<bool(const Mapping&)>& visit) const {
  std::array<char, 4096> chunk;
  std::string line;
  ssize_t size = 0;
  for (off_t at = 0; (size = pread(file_.get(), chunk.data(), chunk.size(), at)) > 0; at += size) {
    for (const char letter : std::string_view{chunk.data(), static_cast<std::size_t>(size)}) {
      if (letter != '\n') {
        line += letter;
        continue;
      }
      const auto mapping = parse_mapping(line);
      if (!mapping || !visit(*mapping)) return;
      line.clear();
    }
  }
}

}  // namespace roceway::device
