// Polls the worker, and completes what it hands back.
#pragma once

namespace roceway::mca {

// Returns how much there was to do.
int progress() noexcept;

}  // namespace roceway::mca
