// Answers pings, which needs no active state unless a ping changes a flow.
#pragma once

#include "endpoint/connection.h"
#include "endpoint/local/control_channel.h"
#include "endpoint/path/path.h"
#include "endpoint/path/ping_load.h"

namespace roceway::endpoint {

class PingResponder {
 public:
  PingResponder(const fabric::Host& host, const Devices& devices, ControlChannel& control) noexcept
      : host_{host}, devices_{devices}, control_{control} {}

  void answer(Instant now, Connection& connection, const ControlMessage& ping,
              const Origin& origin);

 private:
  const fabric::Host& host_;
  const Devices& devices_;
  ControlChannel& control_;
  PingLoad load_;
};

}  // namespace roceway::endpoint
