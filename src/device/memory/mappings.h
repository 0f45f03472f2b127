// The mappings of this process, as /proc/self/maps has them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "base/os/descriptor.h"

namespace roceway::device {

struct Mapping {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  bool private_anonymous = false;
};

class Mappings {
 public:
  // Throws Error.
  Mappings();

  [[nodiscard]] std::optional<Mapping> find(std::uint64_t address) const;
  // Visits the mappings in the order of their addresses, until `visit` returns false.
  void visit_while(const std::function<bool(const Mapping&)>& visit) const;

 private:
  Descriptor file_;
};

}  // namespace roceway::device
