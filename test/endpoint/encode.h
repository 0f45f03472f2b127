// Encodes a control message or a datagram for a test.
#pragma once

#include "test/sim/support.h"
#include "wire/packet.h"

namespace roceway::endpoint {

template <typename Message>
sim::Data encode(const Message& message) {
  sim::Data bytes(wire::kMaxPayload);
  bytes.resize(message.encode(bytes.data()));
  return bytes;
}

}  // namespace roceway::endpoint
