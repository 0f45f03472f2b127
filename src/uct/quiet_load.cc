#include "uct/quiet_load.h"

#include <dlfcn.h>
#include <ucm/api/ucm.h>
#include <ucp/api/ucp.h>
#include <ucs/config/global_opts.h>
#include <ucs/debug/debug.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <string>
#include <string_view>

// Most of this file runs before the library's own constructors, so it must not use static objects.
namespace roceway::uct {
namespace {

// Whether the user has chosen a value for UCX's option `name`: in the environment, or another than
// its default in one of UCX's files. An empty value asks for nothing.
bool is_chosen(const char* name, std::string_view by_default) {
  std::array<char, 256> value{};
  if (ucs_global_opts_get_value(name, value.data(), value.size()) != UCS_OK || value[0] == '\0') {
    return false;
  }
  return value.data() != by_default || std::getenv((std::string{"UCX_"} + name).c_str()) != nullptr;
}

bool wants_crash_handlers() {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  ucp_get_version(&major, &minor, &patch);
  return is_chosen("HANDLE_ERRORS", minor < 20 ? "bt" : "none") ||
         is_chosen("ERROR_SIGNALS", "ILL,SEGV,BUS,FPE");
}

bool wants_debug_handler() { return is_chosen("DEBUG_SIGNO", "HUP"); }

}  // namespace

void restore_signal_handlers() noexcept {
  Dl_info ucx{};
  if (dladdr(reinterpret_cast<void*>(ucs_debug_disable_signal), &ucx) == 0) return;
  for (const int signal : {SIGHUP, SIGILL, SIGSEGV, SIGBUS, SIGFPE}) {
    if (signal == SIGHUP ? wants_debug_handler() : wants_crash_handlers()) continue;
    struct sigaction action {};
    Dl_info owner{};
    if (sigaction(signal, nullptr, &action) == 0 &&
        dladdr(reinterpret_cast<void*>(action.sa_handler), &owner) != 0 &&
        owner.dli_fbase == ucx.dli_fbase) {
      ucs_debug_disable_signal(signal);
    }
  }
}

}  // namespace roceway::uct

// The constructor of libucs calls this function of libucm when it has read its options, and before
// it acts on any. The dynamic linker finds ours first. Variables would do the same, but setenv()
// races with the program's threads, and the program's children would inherit them.
[[gnu::visibility("default")]] void ucm_set_global_opts(const ucm_global_config_t* ucm_opts) {
  if (!roceway::uct::wants_crash_handlers()) ucs_global_opts_set_value("HANDLE_ERRORS", "none");
  if (!roceway::uct::wants_debug_handler()) ucs_global_opts_set_value("DEBUG_SIGNO", "0");

  // Only the first call patches, and only if events are on. The second leaves them as the user has
  // them, so UCX still installs its hooks when another of its users asks for memory events.
  auto* const stock =
      reinterpret_cast<decltype(&ucm_set_global_opts)>(dlsym(RTLD_NEXT, "ucm_set_global_opts"));
  ucm_global_opts.enable_events = 0;
  stock(&ucm_global_opts);
  stock(ucm_opts);
}
