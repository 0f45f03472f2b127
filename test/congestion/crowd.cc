#include "test/congestion/crowd.h"

#include <cmath>
#include <sstream>

#include "congestion/controller.h"
#include "test/congestion/reno.h"
#include "test/device/engine/simulated.h"
#include "test/device/posting.h"

namespace roceway::test {
namespace {

constexpr std::size_t kIntervals = 60;
constexpr std::size_t kLooksPerInterval = 40;
constexpr std::size_t kMessage = 16 << 10;
// Flows have controllers of their own wherever they start, and each host costs time to simulate.
constexpr std::size_t kMostSenders = 4;

// A flow that keeps `depth` messages posted.
struct Stream {
  Station* station;
  device::RcQueuePair* queue_pair;
  device::SendRequest request;
  std::size_t posted = 0;
  std::size_t completed = 0;  // In this interval.

  void top_up(std::size_t depth) {
    request.context = this;
    for (; posted < depth; ++posted) post(queue_pair, request);
  }
};

void count_completions(Station& station) {
  for (const device::Completion& completion : station.sent) {
    EXPECT_EQ(completion.status, device::CompletionStatus::kOk);
    Stream& stream = *static_cast<Stream*>(completion.context);
    --stream.posted;
    ++stream.completed;
  }
  station.sent.clear();
}

}  // namespace

History run(const Crowd& crowd) {
  // The socket is so large that its budget limits nobody.
  sim::Network network{{.seed = crowd.seed, .mtu = 4096, .socket_capacity = std::size_t{1} << 30}};
  SimulatedNode receiver{network, {crowd.algorithm}};
  std::deque<SimulatedNode> senders;
  while (senders.size() < std::min(crowd.flows, kMostSenders)) {
    senders.emplace_back(network, engine::Options{crowd.algorithm}).host.uplink.rate =
        4 * crowd.port.rate;
  }
  sim::Queue& port = receiver.host.downlink = crowd.port;
  std::deque<Stream> streams;
  const auto advance = [&](Duration time) {
    network.run_for(time);
    for (Stream& stream : streams) count_completions(*stream.station);
  };
  for (std::size_t i = 0; i < crowd.flows; ++i) {
    Station& sender = senders[i % senders.size()].station;
    const Connection link = connect(sender, receiver.station, {.extensions = crowd.extensions});
    Buffer& source = sender.add(pattern(kMessage, i));
    Buffer& target = receiver.station.add(Data(kMessage));
    streams.push_back(crowd.kind == device::WorkKind::kRead
                          ? Stream{&receiver.station, link.b, target.request(crowd.kind, source)}
                          : Stream{&sender, link.a, source.request(crowd.kind, target)});
    // As in a job, each flow has seen the path idle.
    streams.back().top_up(1);
    while (streams.back().posted != 0) advance(20us);
    streams.back().completed = 0;
  }

  Reno tcp{network, port};
  network.options.faults.loss = crowd.loss;
  History history{crowd.duration, {}};
  const Instant start = network.now();
  const Duration interval = crowd.duration / kIntervals;
  const double capacity = crowd.port.rate * in_seconds(interval);
  while (history.intervals.size() < kIntervals) {
    History::Interval& current = history.intervals.emplace_back();
    for (std::size_t look = 0; look < kLooksPerInterval; ++look) {
      tcp.set_sending(network.now() < start + crowd.tcp_for);
      for (std::size_t i = 0; i < crowd.flows; ++i) {
        const Instant joins = start + crowd.joining * i / std::max<std::size_t>(crowd.flows - 1, 1);
        if (network.now() >= joins) streams[i].top_up(128);
      }
      advance(interval / kLooksPerInterval);
      current.longest_queue = std::max(current.longest_queue, port.length(network.now()));
    }
    for (Stream& stream : streams) {
      current.rates.push_back(static_cast<double>(std::exchange(stream.completed, 0) * kMessage) /
                              capacity);
    }
    current.tcp = tcp.take_delivered() / capacity;
    current.drops = std::exchange(port.drops, 0);
  }
  return history;
}

History::Summary History::last_third() const {
  const auto last = std::span{intervals}.last(intervals.size() / 3);
  const std::size_t flows = last.front().rates.size();
  Summary summary;
  double squares = 0;
  for (std::size_t flow = 0; flow < flows; ++flow) {
    double rate = 0;
    for (const Interval& each : last) rate += each.rates[flow] / static_cast<double>(last.size());
    summary.goodput += rate;
    squares += rate * rate;
  }
  summary.fairness = summary.goodput * summary.goodput / (static_cast<double>(flows) * squares);
  for (const Interval& each : last) {
    summary.longest_queue = std::max(summary.longest_queue, each.longest_queue);
    summary.drops += each.drops;
    summary.tcp += each.tcp / static_cast<double>(last.size());
  }
  return summary;
}

namespace {

constexpr int kWidth = 340;
constexpr int kHeight = 120;
constexpr int kRow = kHeight + 55;

// Each line has a value for each interval. Values above `top` are drawn at it.
void draw_panel(std::ostream& out, int x, int y, const std::string& label, Duration duration,
                double top, const std::vector<std::vector<double>>& lines) {
  out << "<g transform='translate(" << x << ' ' << y << ")'><text y='-8'>" << label << "</text>"
      << "<path d='M0 0V" << kHeight << 'H' << kWidth << "' fill='none' stroke='#888'/>"
      << "<g text-anchor='end'><text x='-5' y='9'>" << top << "</text><text x='-5' y='" << kHeight
      << "'>0</text><text x='" << kWidth << "' y='" << kHeight + 15 << "'>" << duration / 1ms
      << " ms</text></g>\n";
  for (std::size_t i = 0; i < lines.size(); ++i) {
    out << "<polyline fill='none' stroke='hsl(" << 210 + 360 * i / lines.size()
        << ",70%,42%)' points='";
    for (std::size_t at = 0; at < lines[i].size(); ++at) {
      out << kWidth * (at + 1) / lines[i].size() << ','
          << std::lround(kHeight * (1 - std::min(1.0, lines[i][at] / top))) << ' ';
    }
    out << "'/>\n";
  }
  out << "</g>\n";
}

}  // namespace

std::string plot(const std::string& title, const std::vector<History>& histories) {
  std::ostringstream out;
  out << "<svg xmlns='http://www.w3.org/2000/svg' width='820' height='"
      << 40 + kRow * histories.size() << "' font-family='sans-serif' font-size='12'>\n"
      << "<rect width='100%' height='100%' fill='white'/><text x='50' y='22' font-size='15'>"
      << title << "</text>\n";
  int y = 55;
  for (const History& history : histories) {
    const std::size_t flows = history.intervals.front().rates.size();
    std::vector<std::vector<double>> rates(flows);
    std::vector<std::vector<double>> queue(1);
    for (const History::Interval& interval : history.intervals) {
      for (std::size_t i = 0; i < flows; ++i) {
        rates[i].push_back(interval.rates[i] * static_cast<double>(flows));
      }
      queue[0].push_back(interval.longest_queue / 1024);
    }
    std::ostringstream label;
    label.precision(3);
    label << flows << " flows: rates in fair shares; Jain's index "
          << history.last_third().fairness;
    draw_panel(out, 50, y, label.str(), history.duration, flows == 2 ? 2 : 4, rates);
    draw_panel(out, 460, y, "Longest queue in each interval, KiB", history.duration, 4096, queue);
    y += kRow;
  }
  out << "</svg>\n";
  return out.str();
}

}  // namespace roceway::test
