#include "protocol/peer/ucx_errors.h"

#include <ucs/debug/log_def.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdio>

namespace roceway::protocol {
namespace {

thread_local UcxErrors::Entry* first_error = nullptr;

ucs_log_func_rc_t keep_error(const char* /*file*/, unsigned /*line*/, const char* /*function*/,
                             ucs_log_level_t level, const ucs_log_component_config_t* /*component*/,
                             const char* format, va_list arguments) noexcept {
  if (first_error == nullptr || level != UCS_LOG_LEVEL_ERROR) return UCS_LOG_FUNC_RC_CONTINUE;
  if (first_error->text.empty()) {
    first_error->number = errno;
    std::array<char, 256> text{};
    std::vsnprintf(text.data(), text.size(), format, arguments);
    first_error->text = text.data();
  }
  return UCS_LOG_FUNC_RC_STOP;
}

}  // namespace

UcxErrors::UcxErrors() noexcept {
  first_error = &first_;
  ucs_log_push_handler(keep_error);
}

UcxErrors::~UcxErrors() {
  ucs_log_pop_handler();
  first_error = nullptr;
}

}  // namespace roceway::protocol
