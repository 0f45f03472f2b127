// Answering a ping, which needs no active state unless it changes a flow.
#pragma once

#include "endpoint/connection.h"
#include "endpoint/path/paths.h"

namespace roceway::endpoint {

void answer_ping(Instant now, Shared& shared, Connection& connection, const ControlMessage& ping,
                 const Origin& origin);

}  // namespace roceway::endpoint
