// The findings that come from comparing what the hosts say of themselves.
#pragma once

#include "check/findings/findings.h"

namespace roceway::check {

void diagnose_hosts(const Fabric& fabric, std::vector<Finding>& findings);

}  // namespace roceway::check
