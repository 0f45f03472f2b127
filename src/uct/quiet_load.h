// Keeps UCX from changing the process as it is loaded. Left alone, its constructor takes SIGHUP,
// the signals of crashes and the alternate stack, and patches the C library's calls that map
// memory. Linking quiet_load.cc into what pulls UCX in prevents that. libuct_roceway.so does not
// link it, since a stock UCX program has chosen UCX itself.
#pragma once

namespace roceway::uct {

// If another library has loaded UCX first, gives back the signals that nobody asked UCX to take.
void restore_signal_handlers() noexcept;

}  // namespace roceway::uct
