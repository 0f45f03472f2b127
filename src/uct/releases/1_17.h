// UCX 1.17: nothing that a transport fills in has changed.
#pragma once

#include "uct/releases/1_16.h"

namespace roceway::uct::abi {

template <>
class Release<17> : public Release<16> {};

}  // namespace roceway::uct::abi
