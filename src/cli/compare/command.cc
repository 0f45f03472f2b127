#include "cli/compare/command.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>

#include "base/error.h"
#include "base/os/descriptor.h"
#include "base/settings/setting_values.h"
#include "base/text.h"
#include "cli/common/environment.h"
#include "cli/common/output.h"
#include "cli/compare/comparison.h"
#include "cli/compare/sides.h"
#include "cli/compare/timed_run.h"

namespace roceway::cli {
namespace {

// Every run must get the same input, which only a file can give.
class RepeatedInput {
 public:
  RepeatedInput() {
    struct stat about {};
    if (fstat(STDIN_FILENO, &about) != 0) return;
    if (S_ISREG(about.st_mode)) start_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
    if (S_ISFIFO(about.st_mode))
      report("the runs get no input, as a pipe cannot be read twice; a file can");
  }
  [[nodiscard]] int rewound() const noexcept {
    return start_ >= 0 && lseek(STDIN_FILENO, start_, SEEK_SET) >= 0 ? STDIN_FILENO
                                                                     : nothing_.get();
  }

 private:
  Descriptor nothing_{open("/dev/null", O_RDONLY | O_CLOEXEC)};
  off_t start_ = -1;
};

// A run's output, which is shown only if the run fails. The file has no name.
class KeptOutput {
 public:
  KeptOutput() {
    const std::string folder = variable("TMPDIR").empty() ? "/tmp" : variable("TMPDIR");
    std::string name = folder + "/roceway-XXXXXX";
    file_ = Descriptor{mkostemp(name.data(), O_APPEND | O_CLOEXEC)};
    if (!file_) {
      const std::string cause = describe_errno();
      throw Error{"cannot keep the job's output in " + quote(folder) + ": " + cause +
                  "; set TMPDIR, or give --show-output"};
    }
    unlink(name.c_str());
  }
  [[nodiscard]] int get() const noexcept { return file_.get(); }
  void show_end() const {
    constexpr off_t kShown = 3000;
    const off_t size = lseek(file_.get(), 0, SEEK_END);
    std::string end(kShown, '\0');
    end.resize(std::max<ssize_t>(
        0, pread(file_.get(), end.data(), kShown, std::max<off_t>(0, size - kShown))));
    if (size > kShown) end.erase(0, end.find('\n') + 1);
    for (const std::string& line : split_fields(end, "\n")) {
      std::fprintf(stderr, "  %s\n", printable(line).c_str());
    }
  }

 private:
  Descriptor file_;
};

class AlternatingRuns {
 public:
  explicit AlternatingRuns(const CompareRequest& request)
      : request_{request},
        for_stock_{changes_for_stock()},
        for_roceway_{changes_for_roceway(request)} {}

  // Returns the run's status.
  int run(unsigned number) {
    // The order is ABBA, so that a drift of the hosts' speed favours neither side.
    const bool on_roceway = (number + 1) / 2 % 2 == 0;
    const std::string name = "run " + std::to_string(number + 1) + " of " +
                             std::to_string(2 * request_.runs) +
                             (on_roceway ? ", on Roceway" : ", on stock Open MPI");
    const bool redraws = isatty(STDERR_FILENO) != 0 && !request_.show_output;
    const auto show = [&](Duration time) {
      if (redraws)
        std::fprintf(stderr, "\rroceway: %s: %.0f s\033[K", name.c_str(), in_seconds(time));
    };
    std::optional<KeptOutput> output;
    if (!request_.show_output) output.emplace();
    if (request_.show_output) report(name + " starts");
    show(0s);
    const TimedRun result =
        run_timed(request_.command, on_roceway ? for_roceway_ : for_stock_,
                  {input_.rewound(), output ? output->get() : STDERR_FILENO}, show);
    if (redraws) std::fputs("\r\033[K", stderr);
    if (result.interruption != 0) {
      report(name + ", was interrupted");
    } else if (result.status != 0) {
      report(name + ", failed with status " + std::to_string(result.status) +
             (output ? ". Its output ends:" : ""));
      if (output) output->show_end();
    } else {
      (on_roceway ? times_.roceway : times_.stock).push_back(in_seconds(result.time));
      spent_ += in_seconds(result.time);
      const double left = spent_ / (number + 1) * (2 * request_.runs - number - 1);
      report(name + ": " + fixed(in_seconds(result.time), 2) + " s" +
             (left >= 60 ? ", and about " + fixed(left / 60, 0) + " min to go" : ""));
    }
    return result.status;
  }

  [[nodiscard]] const Comparison& times() const noexcept { return times_; }

 private:
  const CompareRequest& request_;
  Changes for_stock_;
  Changes for_roceway_;
  RepeatedInput input_;
  Comparison times_;
  double spent_ = 0;
};

}  // namespace

int run_compare(const CompareRequest& request) {
  refuse_a_choice_of_roceway({request.command.begin(), request.command.end()});
  AlternatingRuns runs{request};
  report("the program will run " + counted(std::size_t{2} * request.runs, "time") +
         ", in turn on Roceway and " +
         "on stock Open MPI, and write its files each time. Ctrl-C stops that");
  int status = 0;
  for (unsigned number = 0; number < 2 * request.runs && status == 0; ++number)
    status = runs.run(number);
  // What was measured before a failure may have taken hours.
  const Comparison& times = runs.times();
  if (!times.roceway.empty() && !times.stock.empty())
    print(request.json ? times.json() : times.text());
  return status;
}

}  // namespace roceway::cli
