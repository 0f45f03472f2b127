// Requests to the kernel's routing netlink. None of them needs a privilege.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace roceway::netlink {

struct Attribute {
  std::uint16_t type = 0;
  Bytes data;

  // The payload as a T, padded with zeros if the payload is shorter.
  template <typename T>
  [[nodiscard]] T as() const noexcept {
    T value{};
    copy_bytes(reinterpret_cast<std::byte*>(&value),
               data.first(std::min(data.size(), sizeof value)));
    return value;
  }
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::vector<Attribute> nested() const;
};

// The first attribute of that type, or an empty attribute if there is none.
[[nodiscard]] Attribute find(const std::vector<Attribute>& attributes, std::uint16_t type) noexcept;

struct Request {
  std::uint16_t type = 0;
  // The structure that goes with `type`. Each reply starts with such a structure too.
  Bytes header;
  // These attributes select one object. A request without any asks for a dump of all objects.
  std::vector<Attribute> keys{};
};

using OnReply = std::function<void(const Attribute& header, const std::vector<Attribute>& rest)>;

// Sends `request`, and calls `on_reply` for each reply. Returns 0, or the errno of the failure.
//
// A dump may miss objects if others come or go meanwhile, so it is then repeated a few times. On a
// host that starts many containers no dump may ever be free of changes, and a job must still start.
// So the last attempt counts as it is. The link monitor reports an interface that it has missed.
int query(const Request& request, const OnReply& on_reply);

template <typename Header>
[[nodiscard]] Bytes bytes_of(const Header& header) noexcept {
  return std::as_bytes(std::span{&header, 1});
}

}  // namespace roceway::netlink
