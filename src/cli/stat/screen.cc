#include "cli/stat/screen.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

#include <array>
#include <cstdio>

#include "cli/common/output.h"

namespace roceway::cli {
namespace {

// kEnter selects the alternate screen, no cursor and no wrapping of lines. kLeave undoes that.
constexpr const char* kEnter = "\033[?1049h\033[?25l\033[?7l";
constexpr const char* kLeave = "\033[?7h\033[?25h\033[?1049l";

}  // namespace

Screen::Screen() {
  sigset_t endings;
  sigemptyset(&endings);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&endings, signal);
  sigprocmask(SIG_BLOCK, &endings, &earlier_mask_);
  signals_ = Descriptor{signalfd(-1, &endings, SFD_CLOEXEC)};
  if (termios mode{}; tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &mode) == 0) {
    earlier_mode_ = mode;
    mode.c_lflag &= ~(ICANON | ECHO);
    mode.c_cc[VSUSP] = _POSIX_VDISABLE;  // Ctrl-Z would leave the shell on our screen.
    tcsetattr(STDIN_FILENO, TCSANOW, &mode);
  }
  std::fputs(kEnter, stdout);
}

Screen::~Screen() {
  std::fputs(kLeave, stdout);
  std::fflush(stdout);
  if (earlier_mode_) tcsetattr(STDIN_FILENO, TCSANOW, &*earlier_mode_);
  sigprocmask(SIG_SETMASK, &earlier_mask_, nullptr);
}

void Screen::draw(const std::string& text) {
  winsize size{};
  const unsigned rows =
      ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 1 ? size.ws_row : 24;
  std::string frame = "\033[H";
  std::size_t start = 0;
  for (unsigned row = 1; row < rows && start < text.size(); ++row) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    frame += "\033[K" + text.substr(start, end - start) + '\n';
    start = end + 1;
  }
  print(frame + "\033[J" + (start < text.size() ? "--once shows the rest. " : "") + "q ends.");
}

bool Screen::wait(Duration time) {
  const Instant end = std::chrono::steady_clock::now() + time;
  std::array<pollfd, 2> sources{
      {{signals_.get(), POLLIN, 0}, {earlier_mode_ ? STDIN_FILENO : -1, POLLIN, 0}}};
  for (Duration left = time; left > 0ns; left = end - std::chrono::steady_clock::now()) {
    if (poll(sources.data(), sources.size(), static_cast<int>(left / 1ms) + 1) <= 0) continue;
    if (signalfd_siginfo signal{}; sources[0].revents != 0) {
      return read(signals_.get(), &signal, sizeof signal) < 0;
    }
    if (char key = 0; read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q') return false;
  }
  return true;
}

}  // namespace roceway::cli
