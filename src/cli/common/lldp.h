// Asks the host's lldpd about the switches.
#pragma once

#include "fabric/survey/switch_port.h"

namespace roceway::cli {

// Returns no ports if lldpd does not run, or this user may not ask it.
[[nodiscard]] fabric::SwitchPorts ask_lldpd();

}  // namespace roceway::cli
