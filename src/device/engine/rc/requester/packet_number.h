// How a requester numbers its packets.
#pragma once

#include <cstdint>

namespace roceway::engine {

// A PSN widened to 64 bits, so that it never wraps. A read has one for each packet of its response.
using PacketNumber = std::uint64_t;

}  // namespace roceway::engine
