// What a transport is given. The transport borrows each of these members.
#pragma once

#include "base/counters/counters.h"
#include "base/log.h"
#include "base/settings/settings.h"
#include "fabric/host.h"

namespace roceway::endpoint {

struct Environment {
  const Settings& settings;
  Counters& counters;
  Log& log;
  fabric::Host& host;
};

}  // namespace roceway::endpoint
