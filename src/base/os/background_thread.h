// How a thread of ours is started in somebody else's program.
#pragma once

#include <functional>
#include <thread>

namespace roceway {

// The thread takes none of the signals that are sent to the process. But a fault of its own, as on
// a buffer that the program has protected, reaches the program's handler. Throws std::system_error.
[[nodiscard]] std::thread start_background_thread(std::function<void()> body);

// From Linux 6.12 on, a thread with a short time slice takes the core as soon as it wakes, and need
// not wait milliseconds for the program's to end. Its share of the core stays the same.
void ask_for_short_slices() noexcept;

}  // namespace roceway
