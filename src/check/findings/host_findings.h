// The findings that come from comparing the hosts' cards.
#pragma once

#include "check/findings/findings.h"

namespace roceway::check {

void diagnose_hosts(const Fabric& fabric, std::vector<Finding>& findings);

}  // namespace roceway::check
