#include "cli/stat/command.h"

#include <cstdlib>
#include <thread>

#include "cli/common/output.h"
#include "cli/stat/metrics_server.h"
#include "cli/stat/prometheus.h"
#include "cli/stat/report.h"
#include "cli/stat/screen.h"

namespace roceway::cli {
namespace {

// The live view draws its first frame this soon, however long the interval is.
constexpr Duration kFirstFrameDelay = 200ms;

int report_refusals(const Snapshot& snapshot) {
  for (const std::string& refusal : snapshot.refusals) report(refusal);
  return snapshot.refusals.empty() ? EXIT_SUCCESS : EXIT_FAILURE;
}

void serve(const StatRequest& request) {
  Exporter exporter;
  std::vector<std::string> refusals;
  serve_metrics(*request.listen, [&] {
    const Snapshot snapshot = Snapshot::take(request.containers);
    if (std::exchange(refusals, snapshot.refusals) != refusals) report_refusals(snapshot);
    return exporter.metrics(snapshot);
  });
}

void watch(const StatRequest& request) {
  Screen screen;
  Snapshot before = Snapshot::take(request.containers);
  for (Duration pause = std::min<Duration>(request.interval, kFirstFrameDelay); screen.wait(pause);
       pause = request.interval) {
    Snapshot now = Snapshot::take(request.containers);
    std::string text;
    for (const std::string& refusal : now.refusals) text += "Not shown: " + refusal + '\n';
    Screen::draw(text + stat_as_text(before, now, request.every_rank));
    before = std::move(now);
  }
}

}  // namespace

int run_stat(const StatRequest& request) {
  if (request.listen) {
    serve(request);
    return EXIT_SUCCESS;
  }
  if (!request.once && !request.json && !request.prometheus && isatty(STDOUT_FILENO) != 0) {
    watch(request);
    return EXIT_SUCCESS;
  }
  const Snapshot before = Snapshot::take(request.containers);
  if (request.prometheus) {
    print(Exporter{}.metrics(before));
    return report_refusals(before);
  }
  std::this_thread::sleep_for(request.interval);
  const Snapshot now = Snapshot::take(request.containers);
  print(request.json ? stat_as_json(before, now) : stat_as_text(before, now, request.every_rank));
  return report_refusals(now);
}

}  // namespace roceway::cli
