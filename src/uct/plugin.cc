// Loading libuct_roceway.so into a UCX program is all that it takes.
#include <exception>

#include "base/log.h"
#include "uct/component.h"

namespace {

[[gnu::constructor]] void load() noexcept {
  try {
    roceway::uct::register_component();
  } catch (const std::exception& error) {
    roceway::Log{roceway::LogLevel::kError}.error(error.what());
  }
}

}  // namespace
