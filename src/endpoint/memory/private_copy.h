// A registered copy of memory that its owner wants back.
#pragma once

#include <memory>
#include <optional>

#include "base/os/pages.h"
#include "endpoint/memory/memory.h"

namespace roceway::endpoint {

struct PrivateCopy {
  struct Deregister {
    void operator()(Registration* registration) const noexcept { memory->remove(*registration); }
    Memory* memory;
  };

  // Returns nothing if the memory cannot be had or registered.
  [[nodiscard]] static std::optional<PrivateCopy> of(Bytes original, Memory& memory) noexcept {
    Pages pages = allocate_pages(original.size());
    if (!pages) return std::nullopt;
    copy_bytes(pages.get(), original);
    Registration* const added =
        memory.add({pages.get(), original.size()}, device::Access::kLocalWrite);
    if (added == nullptr) return std::nullopt;
    return PrivateCopy{std::move(pages), {added, Deregister{&memory}}};
  }

  Pages pages;
  std::unique_ptr<Registration, Deregister> registration;
};

}  // namespace roceway::endpoint
