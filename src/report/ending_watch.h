// Tells a recorder when the process is about to end by a signal or by exit().
#pragma once

#include "report/recorder.h"

namespace roceway::report {

// Installs handlers, after which signals still do what they did before: the handler that was there
// still runs, and one that is ignored stays so. A handler or another thread may use `recorder` at
// any time, so it must never be destroyed.
void watch_endings(Recorder& recorder) noexcept;
// Gives back the signals that the program has not taken since.
void stop_watching_endings() noexcept;
// Records an ending that only the caller can see. It does nothing unless endings are watched.
void record_ending(const Ending& ending) noexcept;

}  // namespace roceway::report
