// Memory that the processor cannot touch, as Linux hands it from one device's driver to another's.
#pragma once

#include <cstdint>

#include "base/os/descriptor.h"

namespace roceway {

struct DmaBuf {
  Descriptor file;
  std::uint64_t offset = 0;  // Where the memory starts in the file.
};

}  // namespace roceway
