// What an RC queue pair knows of incoming packets beside their contents.
#pragma once

#include "base/bytes.h"
#include "base/time.h"
#include "wire/numbers.h"
#include "wire/opcode.h"

namespace roceway::engine {

// When a packet arrived.
struct Stamp {
  Instant time{};
  bool exact = false;  // The time is the kernel's. Otherwise it is when the packet was read.
};

// A run is consecutive full packets whose headers differ only in the PSN. This describes the run
// that may come next in order, and where its payloads go.
struct Run {
  wire::Opcode opcode{};
  Psn psn{};
  MutableBytes place{};
};

}  // namespace roceway::engine
