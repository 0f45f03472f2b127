// The page of `roceway check --html`.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/text.h"
#include "cli/check/report.h"
#include "cli/common/html.h"

namespace roceway::cli {
namespace {

using check::Fabric;
using check::Finding;
using check::Measurement;
using Pair = std::pair<std::uint32_t, std::uint32_t>;

// With more hosts, a cell is too small for its number.
constexpr std::size_t kMostHostsWithNumbers = 16;
// With more hosts, the maps would take many megabytes.
constexpr std::size_t kMostHostsInMaps = 256;
constexpr int kShades = 5;

constexpr const char* kStyle =
    R"(.maps { display: flex; flex-wrap: wrap; gap: .8rem 2rem; overflow-x: auto; }
table { border-spacing: 2px; font-size: 13px; font-variant-numeric: tabular-nums; }
caption { text-align: left; font-weight: 600; white-space: nowrap; }
th { font-weight: 400; color: #566270; text-align: right; white-space: nowrap; padding: 0 .3rem; }
thead th { text-align: center; } .tall thead th { writing-mode: vertical-rl; text-align: end; padding: .3rem 0; margin: auto; }
td { min-width: 2.9rem; height: 1.8rem; text-align: center; padding: 0 .1rem; }
.dense { border-spacing: 1px; font-size: 9px; line-height: 1; } .dense td { min-width: 9px; height: 9px; padding: 0; }
.s0 { background: #dcecf5; } .s1 { background: #fde9a8; } .s2 { background: #f9b368; }
.s3 { background: #e9713f; } .s4 { background: #a82420; color: #fff; } .dead { background: #232323; color: #fff; }
.key span { padding: .1rem .6rem; }
)";

constexpr const char* kKey = R"(<h2>Pairs</h2>
<p class="quiet">Rows send, and columns receive. A cell's tooltip names its path.</p>
<p class="key"><span class="s0">like the best</span><span class="s1">&nbsp;</span><span class="s2">&nbsp;</span><span class="s3">&nbsp;</span><span class="s4">far worse</span> <span class="dead">× nothing passes</span></p>
)";

struct Metric {
  const char* caption;
  bool needs_roce;
  int decimals;
  double (*value)(const Measurement&);
  // The shade goes from 0 for as good as `best`, to kShades - 1 and beyond.
  double (*shade)(double value, double best);
  bool more_is_better;
};

constexpr std::array kMetrics{
    Metric{"Bandwidth, MB/s", true, 0, [](const Measurement& m) { return m.bandwidth / 1e6; },
           [](double value, double best) { return std::log2(best / value); }, true},
    Metric{"Latency, µs", true, 1, [](const Measurement& m) { return m.latency * 1e6; },
           [](double value, double best) { return std::log2(value / best) - 0.6; }, false},
    Metric{
        "Loss, %", false, 2, [](const Measurement& m) { return 100 * m.loss(); },
        [](double value, double) { return value == 0 ? 0 : std::max(1.0, 4 + std::log10(value)); },
        false},
    Metric{"MTU", false, 0, [](const Measurement& m) { return 1.0 * m.mtu; },
           [](double value, double best) { return value < best ? 4.0 : 0.0; }, true}};

class RailMaps {
 public:
  RailMaps(const Fabric& fabric, const std::string& rail) : fabric_{fabric} {
    for (const Measurement& one : fabric.measurements) {
      if (fabric.rail_name(one.path) != rail) continue;
      paths_.emplace(Pair{one.path.from, one.path.to}, &one);
      hosts_.insert({one.path.from, one.path.to});
      interfaces_.insert(fabric.source(one.path).interface);
    }
  }

  [[nodiscard]] std::string interfaces() const {
    return listed(std::vector<std::string>{interfaces_.begin(), interfaces_.end()}, 3);
  }

  [[nodiscard]] std::string table(const Metric& metric) const {
    // The better quartile counts as the best, as one lucky path is not to put all others in the
    // shade.
    std::vector<double> values;
    for (const auto& [pair, one] : paths_) {
      if (has_value(*one, metric)) values.push_back(metric.value(*one));
    }
    std::sort(values.begin(), values.end());
    const double best =
        values.empty() ? 0 : values[values.size() * (metric.more_is_better ? 3 : 1) / 4];
    const bool long_names = std::any_of(hosts_.begin(), hosts_.end(), [this](std::uint32_t host) {
      return fabric_.hosts[host].name.size() > 6;
    });
    std::string html = std::string{"<table class=\""} +
                       (dense()      ? "dense tall"
                        : long_names ? "tall"
                                     : "") +
                       "\"><caption>" + metric.caption + "</caption><thead><tr><th></th>";
    for (const std::uint32_t to : hosts_) html += "<th scope=\"col\">" + name(to) + "</th>";
    html += "</tr></thead><tbody>\n";
    for (const std::uint32_t from : hosts_) {
      html += "<tr><th scope=\"row\">" + name(from) + "</th>";
      for (const std::uint32_t to : hosts_) html += cell({from, to}, metric, best);
      html += "</tr>\n";
    }
    return html + "</tbody></table>\n";
  }

 private:
  [[nodiscard]] static bool has_value(const Measurement& one, const Metric& metric) noexcept {
    return metric.needs_roce ? one.carried() : one.udp;
  }
  [[nodiscard]] bool dense() const noexcept { return hosts_.size() > kMostHostsWithNumbers; }
  [[nodiscard]] std::string name(std::uint32_t host) const {
    return escaped(fabric_.hosts[host].name);
  }

  // Where two hosts have several paths in one subnet, the cell shows the worst.
  [[nodiscard]] std::string cell(Pair pair, const Metric& metric, double best) const {
    const auto [first, last] = paths_.equal_range(pair);
    if (first == last) return "<td></td>";
    double shade = -1e9;
    std::string number;
    for (auto path = first; path != last && shade != HUGE_VAL; ++path) {
      const bool known = has_value(*path->second, metric);
      const double value = metric.value(*path->second);
      if (const double own = known ? metric.shade(value, best) : HUGE_VAL; own > shade) {
        shade = own;
        number = known ? fixed(value, value == 0 ? 0 : metric.decimals) : "×";
      }
    }
    const std::string look =
        shade == HUGE_VAL
            ? "dead"
            : 's' + std::to_string(static_cast<int>(std::clamp(shade, 0.0, kShades - 1.0)));
    return "<td class=\"" + look + "\" title=\"" + name(pair.first) + " to " + name(pair.second) +
           ": " + number + "\">" + (dense() ? "" : number) + "</td>";
  }

  const Fabric& fabric_;
  std::multimap<Pair, const Measurement*> paths_;
  std::set<std::uint32_t> hosts_;
  std::set<std::string> interfaces_;
};

}  // namespace

std::string check_as_page(const check::Report& report) {
  std::string html = page_head("Roceway check", kStyle) +
                     "<h1>Roceway check: " + describe_verdict(report) +
                     "</h1>\n<p class=\"quiet\">" + describe_extent(report) + "</p>\n";
  for (const Finding& finding : report.findings) {
    html += finding.is_fault ? "<div class=\"note fault\"><p><b>Fault"
                             : "<div class=\"note warning\"><p><b>Warning";
    html += escaped(finding.rail.empty() ? "" : " on rail " + finding.rail) + ":</b> " +
            escaped(finding.text) + ".</p><p class=\"quiet\">" + escaped(finding.remedy) +
            ".</p></div>\n";
  }
  for (const std::string& advice : gather_advice(report.fabric)) {
    html += "<div class=\"note\"><p><b>Advice:</b> " + escaped(advice) + "</p></div>\n";
  }
  if (report.fabric.hosts.size() > kMostHostsInMaps) {
    return html +
           "<p class=\"quiet\">So many hosts get no maps. The option --json gives every "
           "path.</p>\n</body></html>\n";
  }
  if (!report.fabric.measurements.empty()) html += kKey;
  for (const std::string& rail : report.fabric.rail_names()) {
    const RailMaps maps{report.fabric, rail};
    html += "<h2>Rail " + escaped(rail + " (" + maps.interfaces() + ')') +
            "</h2>\n<div class=\"maps\">\n";
    for (const Metric& metric : kMetrics) html += maps.table(metric);
    html += "</div>\n";
  }
  return html + "</body></html>\n";
}

}  // namespace roceway::cli
