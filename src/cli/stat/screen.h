// The terminal, taken over for a view that is drawn again and again.
#pragma once

#include <termios.h>

#include <csignal>
#include <optional>
#include <string>

#include "base/os/descriptor.h"
#include "base/time.h"

namespace roceway::cli {

// The destructor restores the terminal as it was found.
class Screen {
 public:
  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  // Replaces the view with `text`, and cuts off what does not fit. Throws Error.
  static void draw(const std::string& text);
  // Waits for `time`. Returns false as soon as the user ends the view, with q or a signal.
  [[nodiscard]] bool wait(Duration time);

 private:
  sigset_t earlier_mask_{};
  Descriptor signals_;
  std::optional<termios> earlier_mode_;
};

}  // namespace roceway::cli
