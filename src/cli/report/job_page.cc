// The page of `roceway report --html`.
#include <algorithm>
#include <array>
#include <cmath>

#include "cli/common/html.h"
#include "cli/common/lists.h"
#include "cli/report/job_report.h"
#include "report/phrases.h"

namespace roceway::cli {
namespace {

constexpr std::uint32_t kMostRows = 64;
constexpr std::uint32_t kMostRowsWithNumbers = 8;
constexpr std::uint32_t kMostLabels = 16;

constexpr const char* kStyle = R"(.good { border-color: #2e7d4f; background: #eff8f2; }
h1, p { overflow-wrap: anywhere; }
.panels { display: flex; flex-wrap: wrap; gap: 0 3rem; } section { max-width: 100%; overflow-x: auto; }
section p { max-width: 30rem; font-size: 13px; } pre { font-size: 13px; margin: 0; }
table { border-spacing: 2px; font-size: 13px; font-variant-numeric: tabular-nums; white-space: nowrap; }
th { font-weight: 400; color: #566270; text-align: right; padding: 0 .3rem; }
.list th, .list td { text-align: left; padding: 0 .8rem 0 0; } .list .number { text-align: right; }
.bar { display: flex; width: 21rem; height: 1rem; } .bars td + td { padding-left: .4rem; }
.work { background: #c9d3dc; } .brief { background: #1f6fb2; } .data { background: #2a9d8f; }
.late { background: #e9713f; } .final { background: #7b5aa6; }
.key i { display: inline-block; width: .7rem; height: .7rem; margin-right: .25rem; }
.key span { white-space: nowrap; margin-right: .6rem; }
.matrix td { min-width: 3.3rem; height: 1.7rem; text-align: center; padding: 0; background: #f4f6f8; font-size: 11px; }
.matrix thead th { text-align: center; } .matrix .dark { color: #fff; }
.dense { border-spacing: 1px; font-size: 10px; line-height: 0; } .dense thead th { line-height: 1.2; text-align: left; padding: 0; }
.dense td { min-width: var(--cell); height: var(--cell); } .dense .bar { height: var(--cell); }
)";

// A large job is shown in blocks of neighbouring ranks.
class Blocks {
 public:
  explicit Blocks(std::uint32_t ranks) noexcept
      : ranks_{ranks}, size_{(ranks - 1) / kMostRows + 1} {}

  [[nodiscard]] std::uint32_t count() const noexcept { return of(ranks_ - 1) + 1; }
  [[nodiscard]] std::uint32_t of(std::uint32_t rank) const noexcept { return rank / size_; }
  [[nodiscard]] std::uint32_t label_step() const noexcept {
    return (count() - 1) / kMostLabels + 1;
  }
  [[nodiscard]] std::string label(std::uint32_t block) const {
    return block % label_step() == 0 ? std::to_string(block * size_) : "";
  }
  [[nodiscard]] std::string name(std::uint32_t block) const {
    const std::uint32_t first = block * size_;
    const std::uint32_t last = first + std::min(size_, ranks_ - first) - 1;
    return first == last ? "rank " + std::to_string(first)
                         : "ranks " + std::to_string(first) + '-' + std::to_string(last);
  }
  [[nodiscard]] std::string remark() const {
    return size_ > 1 ? " Each row stands for " + counted(size_, "rank") + '.' : "";
  }
  [[nodiscard]] std::string table_start(const std::string& look, bool dense) const {
    return "<table class=\"" + look + (dense ? " dense" : "") +
           "\" style=\"--cell:" + std::to_string(448 / count() - 1) + "px\">";
  }

 private:
  std::uint32_t ranks_;
  std::uint32_t size_;
};

std::string panel(const std::string& title, const std::string& remark, const std::string& body) {
  return "<section><h2>" + title + "</h2>\n" +
         (remark.empty() ? "" : "<p class=\"quiet\">" + remark + "</p>\n") + body + "</section>\n";
}

std::string stripe(const char* look, double share, const std::string& tooltip) {
  return std::string{"<span class=\""} + look + "\" style=\"width:" + fixed(100 * share, 2) +
         "%\" title=\"" + tooltip + "\"></span>";
}

// What stands between the first pair of backticks is a command.
std::string with_code(const std::string& text) {
  const std::size_t start = text.find('`');
  const std::size_t end = start == std::string::npos ? start : text.find('`', start + 1);
  if (end == std::string::npos) return escaped(text);
  return escaped(text.substr(0, start)) + "<code>" +
         escaped(text.substr(start + 1, end - start - 1)) + "</code>" +
         escaped(text.substr(end + 1));
}

std::string findings_as_html(JobFindings findings) {
  std::string html;
  if (std::ranges::none_of(findings, &report::Finding::is_problem)) {
    html = "<div class=\"note good\"><p><b>No problem was found.</b></p></div>\n";
  }
  for (const report::Finding& finding : findings) {
    html += std::string{"<div class=\"note"} + (finding.is_problem ? " warning" : "") +
            "\"><p><b>" + escaped(as_sentence(finding.text)) + "</b></p>" +
            (finding.advice.empty() ? ""
                                    : "<p class=\"quiet\">" + with_code(finding.advice) + ".</p>") +
            "</div>\n";
  }
  return html;
}

std::string waits_panel(const report::Job& job, const Blocks& blocks) {
  static constexpr std::array<std::pair<const char*, const char*>, 5> kParts{
      {{"late", "for a late peer"},
       {"data", "for data"},
       {"brief", "short waits"},
       {"final", "in MPI_Finalize"},
       {"work", "not waiting"}}};
  struct Row {
    std::array<double, kParts.size()> seconds{};
    std::vector<std::string> hosts;
  };
  std::vector<Row> rows(blocks.count());
  for (const report::Rank& rank : job.ranks) {
    const bool finalized = rank.state == report::State::kFinalized;
    const std::array parts{rank.waited - rank.receiving - rank.brief, rank.receiving, rank.brief,
                           finalized ? job.seconds() - rank.seconds : 0,
                           rank.seconds - rank.waited};
    Row& row = rows[blocks.of(rank.number)];
    for (std::size_t i = 0; i < parts.size(); ++i) row.seconds[i] += std::max(parts[i], 0.0);
    if (std::ranges::find(row.hosts, rank.host) == row.hosts.end()) row.hosts.push_back(rank.host);
  }
  const bool dense = blocks.count() > kMostLabels;
  std::string html = blocks.table_start("bars", dense);
  for (std::uint32_t block = 0; block < blocks.count(); ++block) {
    const Row& row = rows[block];
    const std::string hosts = escaped(listed(row.hosts, 3));
    double all = 0;
    for (const double part : row.seconds) all += part;
    html += "<tr><th scope=\"row\">" + blocks.label(block) + "</th><td><div class=\"bar\">";
    for (std::size_t i = 0; i < kParts.size() && all > 0; ++i) {
      const double share = row.seconds[i] / all;
      html += stripe(
          kParts[i].first, share,
          blocks.name(block) + " on " + hosts + ", " + kParts[i].second + ": " + percent(share));
    }
    html += "</div></td>";
    if (!dense && all > 0) {
      html += "<td>" + percent(1 - row.seconds.back() / all) + "</td><td class=\"quiet\">" + hosts +
              "</td>";
    }
    html += "</tr>\n";
  }
  html += "</table>\n<p class=\"key\">";
  for (const auto& [look, name] : kParts) {
    html += std::string{"<span><i class=\""} + look + "\"></i>" + name + "</span> ";
  }
  return panel("Waits by rank",
               "The ranks waited in MPI for " + percent(job.waiting_share()) + " of the run." +
                   blocks.remark(),
               html + "</p>\n");
}

struct Matrix {
  const char* title;
  const char* remark;
  const char* relation;
  const char* colour;  // Red, green and blue.
  double (*value)(const report::Pair&);
  std::string (*describe)(double);
};

constexpr std::array kMatrices{
    Matrix{"Traffic", "Rows send, and columns receive.", " to ", "23,92,153",
           [](const report::Pair& pair) { return static_cast<double>(pair.bytes); },
           report::describe_bytes},
    Matrix{"Who waited for whom", "Rows waited for columns.", " for ", "190,70,20",
           [](const report::Pair& pair) { return pair.waited; }, report::describe_seconds}};

std::string matrix_panel(const report::Job& job, const Blocks& blocks, const Matrix& matrix) {
  const std::uint32_t side = blocks.count();
  std::vector<double> cells(std::size_t{side} * side);
  for (const report::Rank& rank : job.ranks) {
    for (const report::Pair& pair : rank.pairs) {
      cells[blocks.of(pair.from) * side + blocks.of(pair.to)] += matrix.value(pair);
    }
  }
  const double highest = *std::ranges::max_element(cells);
  const bool dense = side > kMostRowsWithNumbers;
  std::string html = blocks.table_start("matrix", dense) + "<thead><tr><th></th>";
  for (std::uint32_t to = 0; to < side; to += blocks.label_step()) {
    html += "<th colspan=\"" + std::to_string(std::min(blocks.label_step(), side - to)) + "\">" +
            blocks.label(to) + "</th>";
  }
  html += "</tr></thead>\n";
  for (std::uint32_t from = 0; from < side; ++from) {
    html += "<tr><th scope=\"row\">" + blocks.label(from) + "</th>";
    for (std::uint32_t to = 0; to < side; ++to) {
      const double value = cells[from * side + to];
      if (value == 0) {
        html += "<td></td>";
        continue;
      }
      // The square root keeps small values in sight.
      const double depth = 0.1 + 0.9 * std::sqrt(value / highest);
      html += std::string{depth > 0.7 ? "<td class=\"dark\"" : "<td"} +
              " style=\"background:rgba(" + matrix.colour + ',' + fixed(depth, 2) + ")\" title=\"" +
              blocks.name(from) + matrix.relation + blocks.name(to) + ": " +
              matrix.describe(value) + "\">" + (dense ? "" : matrix.describe(value)) + "</td>";
    }
    html += "</tr>\n";
  }
  return panel(matrix.title,
               matrix.remark + blocks.remark() +
                   (dense ? " The darkest cell is " + matrix.describe(highest) + '.' : ""),
               html + "</table>\n");
}

std::string sizes_panel(const report::Job& job) {
  const auto sizes = job.sizes();
  std::uint64_t highest = 1;
  for (const auto& [from, messages] : sizes) highest = std::max(highest, messages);
  std::string html = "<table class=\"bars\">";
  for (const auto& [from, messages] : sizes) {
    const auto count = static_cast<double>(messages);
    html += "<tr><th scope=\"row\">" + report::describe_size_class(from) +
            "</th><td><div class=\"bar\">" +
            stripe("brief", count / static_cast<double>(highest), counted(messages, "message")) +
            "</div></td><td>" + scaled(count) + "</td></tr>\n";
  }
  return panel("Message sizes", "The number of messages of each size.", html + "</table>\n");
}

std::string operations_panel(const report::Job& job) {
  std::string html;
  for (const std::string& line : split(describe_last_operations(job, false), "\n")) {
    html += escaped(line.substr(2)) + '\n';
  }
  return html.empty() ? ""
                      : panel("The last operations", "The latest stands first.",
                              "<pre>" + html + "</pre>\n");
}

}  // namespace

std::string job_as_page(const report::Job& job, JobFindings findings) {
  const std::string title = "Roceway report: " + job.program;
  std::string html = page_head(title, kStyle) + "<h1>" + escaped(title) +
                     "</h1>\n<p class=\"quiet\">" + escaped(report::describe_job(job)) + "</p>\n" +
                     findings_as_html(findings) + operations_panel(job) +
                     "<div class=\"panels\">\n";
  const Blocks blocks{job.size};
  html += waits_panel(job, blocks) + sizes_panel(job) + "</div>\n<div class=\"panels\">\n";
  for (const Matrix& matrix : kMatrices) html += matrix_panel(job, blocks, matrix);
  return html + "</div>\n<div class=\"panels\">\n" +
         panel("The heaviest pairs", "", table_as_html(pairs_table(job))) +
         panel("Rails", "", table_as_html(rails_table(job))) + "</div>\n</body></html>\n";
}

}  // namespace roceway::cli
