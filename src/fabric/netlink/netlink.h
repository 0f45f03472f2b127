// Questions to the kernel's routing netlink. None of them needs a privilege.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace roceway::fabric::netlink {

struct Attribute {
  std::uint16_t type = 0;
  Bytes data;

  // Zero where the attribute is shorter.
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

// An empty one if there is none.
[[nodiscard]] Attribute find(const std::vector<Attribute>& attributes, std::uint16_t type) noexcept;

struct Question {
  std::uint16_t type = 0;
  Bytes header;  // The structure that goes with `type`. Each reply starts with one too.
  // With a name, it is about one object. Without, it is about all.
  std::uint16_t name_attribute = 0;
  std::string name{};
};

using OnReply = std::function<void(const Attribute& header, const std::vector<Attribute>& rest)>;

// Returns 0, or the errno of the refusal.
int ask(const Question& question, const OnReply& on_reply);

template <typename Header>
[[nodiscard]] Bytes bytes_of(const Header& header) noexcept {
  return std::as_bytes(std::span{&header, 1});
}

}  // namespace roceway::fabric::netlink
