// Forwards to the transport's headers, for code that needs only Environment or Listener from them.
#pragma once

#include "endpoint/transport.h"
#include "wire/packet.h"
