// Keeps registered memory safe across fork(), and in the child wherever the kernel allows that.
#pragma once

#include <infiniband/verbs.h>

#include "base/bytes.h"
#include "base/settings/settings.h"

namespace roceway::verbs {

// Is called before the first registration. Where it is too late for that, the first fork() warns.
void make_fork_safe(LogLevel level);

// ibv_reg_mr(), but it hides no page from a child without need, and copes with huge pages.
[[nodiscard]] ibv_mr* register_region(ibv_pd* protection, MutableBytes memory,
                                      unsigned access) noexcept;

}  // namespace roceway::verbs
