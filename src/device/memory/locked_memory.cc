#include "device/memory/locked_memory.h"

#include <sys/resource.h>

#include <cstdint>

namespace roceway::device {

std::optional<std::size_t> raise_locked_memory_limit() noexcept {
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0) return std::nullopt;
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  if (limit.rlim_cur != limit.rlim_max && setrlimit(RLIMIT_MEMLOCK, &raised) == 0) limit = raised;
  return limit.rlim_cur == RLIM_INFINITY ? std::nullopt : std::optional{limit.rlim_cur};
}

bool has_ample_locked_memory() noexcept {
  return raise_locked_memory_limit().value_or(SIZE_MAX) >= std::size_t{256} << 20;
}

std::string explain_locked_memory(std::size_t more) {
  const std::size_t needed = kPinnedAtStart + more;
  const std::string wanted = std::to_string((needed + 1023) / 1024) + " KiB";
  const auto limit = raise_locked_memory_limit();
  if (!limit) return "it refuses to register " + wanted + ", though locked memory is not limited";
  return "the locked-memory limit (ulimit -l) is " + std::to_string(*limit / 1024) + " KiB, and " +
         (needed > *limit ? "at least " + wanted : "more than that") +
         " are needed; set memlock to unlimited in /etc/security/limits.conf, and under Slurm "
         "LimitMEMLOCK=infinity for slurmd and PropagateResourceLimitsExcept=MEMLOCK in slurm.conf";
}

}  // namespace roceway::device
