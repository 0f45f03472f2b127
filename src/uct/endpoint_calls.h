// UCT's calls on an endpoint, translated to operations of its connection.
#pragma once

#include <uct/api/uct.h>

namespace roceway::uct {

// Sets the entries of `table` that take an endpoint.
void fill_in_endpoint_calls(uct_iface_ops_t& table) noexcept;

}  // namespace roceway::uct
