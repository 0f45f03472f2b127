// The JSON is written here and not by the command's library, which no rank links and which knows
// nothing of pages. No number goes through printf, as the program may have set a locale.
#include "report/record.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/collective_tags.h"
#include "base/text.h"
#include "roceway_config.h"

namespace roceway::report {
namespace {

using protocol::TrafficLog;
using statistics::text_of;

constexpr std::size_t kLongestMessage = 600;
constexpr std::size_t kMostOpenOperations = 8;

// The members of a JSON object.
class Members {
 public:
  Members& raw(std::string_view name, std::string_view json) {
    text_.append(text_.empty() ? "\"" : ",\"").append(name).append("\":").append(json);
    return *this;
  }
  template <typename Integer>
  Members& number(std::string_view name, Integer value) {
    return raw(name, std::to_string(value));
  }
  Members& seconds(std::string_view name, std::uint64_t nanoseconds) {
    const std::uint64_t micro = nanoseconds / 1000;
    return raw(name, std::to_string(micro / 1'000'000) + '.' +
                         std::to_string(1'000'000 + micro % 1'000'000).substr(1));
  }
  Members& text(std::string_view name, std::string_view value) {
    std::string json = "\"";
    for (const char c : printable(value)) {
      if (c == '"' || c == '\\') json += '\\';
      json += c;
    }
    return raw(name, json + '"');
  }
  // An array or an object of as many of `items` as leave `spare` bytes of the page.
  Members& list(std::string_view name, std::string_view brackets,
                const std::vector<std::string>& items, std::size_t spare = 0) {
    constexpr std::size_t kClosing = 8;  // Brackets, the comma in front and the line's end.
    raw(name, brackets.substr(0, 1));
    for (const std::string& item : items) {
      if (text_.size() + item.size() + spare + kClosing > kPageSize) break;
      text_.append(&item == items.data() ? "" : ",").append(item);
    }
    text_ += brackets[1];
    return *this;
  }

  [[nodiscard]] const std::string& bare() const noexcept { return text_; }
  [[nodiscard]] std::string object() const { return '{' + text_ + '}'; }

 private:
  std::string text_;
};

std::string page(std::string text) {
  text.resize(kPageSize - 1, ' ');
  return text + '\n';
}

std::string opening(std::uint32_t rank) { return rank == 0 ? "{" : ",{"; }

void add_ending(Members& members, const Ending& ending) {
  members.text("state", kStateNames[static_cast<std::size_t>(ending.state)]);
  if (ending.signal != 0) {
    const char* const name = sigabbrev_np(ending.signal);
    members.text("signal", "SIG" + (name != nullptr ? name : std::to_string(ending.signal)));
  }
  if (ending.status) members.number("status", *ending.status);
  if (ending.message != nullptr) {
    members.text("message", std::string_view{ending.message}.substr(0, kLongestMessage));
  }
}

void add_times(Members& members, const statistics::WaitTimes& times, Instant now) {
  const std::uint64_t end = times.end.value() != 0 ? times.end.value() : times.stamp(now);
  members.seconds("seconds", end - std::min(end, times.start.value()))
      .raw("waited", Members{}
                         .seconds("total", times.total.value())
                         .seconds("brief", times.brief.value())
                         .seconds("receiving", times.receiving.value())
                         .seconds("current", times.current.value())
                         .object());
}

std::vector<std::string> rail_items(const Counters& counters) {
  std::vector<std::string> items;
  for (const RailStatus& rail : counters.rails.rows()) {
    constexpr std::array kStates{"idle", "up", "down"};
    items.push_back(
        Members{}
            .text("name", text_of(rail.name))
            .text("provider", rail.provider == RailProvider::kVerbs ? "verbs" : "engine")
            .text("state", kStates[static_cast<std::size_t>(rail.state.load())])
            .number("bytes", rail.bytes.value())
            .number("failovers", rail.failovers.value())
            .object());
  }
  return items;
}

std::vector<std::string> counter_items(const Counters& counters) {
  std::vector<std::string> items;
  for (const CounterInfo& counter : counter_table()) {
    const std::uint64_t value = (counters.*counter.member).value();
    if (value != 0) items.push_back(Members{}.number(counter.name, value).bare());
  }
  return items;
}

// The rank's peers, the heaviest first.
std::vector<std::string> peer_items(const TrafficLog::Totals& traffic, protocol::Name own) {
  std::vector<std::pair<std::uint64_t, std::string>> weighed;
  for (const TrafficLog::PeerTotals& row : traffic.peers) {
    if (job_of(row.peer->id.name) != job_of(own)) continue;
    weighed.emplace_back(row.weight(), Members{}
                                           .number("rank", rank_of(row.peer->id.name))
                                           .number("messages", row.messages)
                                           .number("bytes", row.bytes)
                                           .seconds("waited", row.waited)
                                           .object());
  }
  std::ranges::sort(weighed, std::greater{});
  std::vector<std::string> items;
  items.reserve(weighed.size());
  for (auto& [weight, item] : weighed) items.push_back(std::move(item));
  return items;
}

std::vector<std::string> size_items(const TrafficLog::Totals& traffic) {
  std::vector<std::string> items;
  for (std::size_t i = 0; i < traffic.sizes.size(); ++i) {
    const std::uint64_t messages = traffic.sizes[i];
    if (messages == 0) continue;
    const std::uint64_t from = i == 0 ? 0 : std::uint64_t{1} << i;
    items.push_back(Members{}.number("from", from).number("messages", messages).object());
  }
  return items;
}

// A negative `peer` stands for any rank.
Members operation(const char* kind, std::int64_t peer, bool other_job, std::uint64_t bytes) {
  Members members;
  members.text("kind", kind);
  if (peer >= 0) members.number("peer", peer);
  if (other_job) members.raw("other_job", "true");
  return members.number("bytes", bytes);
}

void add_envelope(Members& members, std::uint32_t context, std::int32_t tag) {
  members.number("communicator", context);
  if (const char* const name = collective_name(tag)) {
    members.text("collective", name);
  } else if (tag != protocol::kAny) {
    members.number("tag", tag);
  }
}

// The last operations, the latest first, so that it is the oldest that may not fit.
std::vector<std::string> last_items(const Sources& sources) {
  constexpr std::array kKinds{"send", "receive", "put", "get", "accumulate"};
  std::vector<std::string> items;
  for (const TrafficLog::Operation& one : sources.traffic.last_operations()) {
    const bool known = one.peer != nullptr;
    Members members =
        operation(kKinds[static_cast<std::size_t>(one.kind)],
                  known ? std::int64_t{rank_of(one.peer->id.name)} : -1,
                  known && job_of(one.peer->id.name) != job_of(sources.name), one.bytes);
    if (one.kind <= TrafficLog::Kind::kReceive) add_envelope(members, one.context, one.tag);
    items.push_back(members.object());
  }
  return items;
}

std::vector<std::string> open_items(const statistics::WaitTable& table) {
  using Kind = statistics::Wait::Kind;
  std::vector<std::string> items;
  const statistics::Waits waits = table.try_read().value_or(statistics::Waits{});
  for (const statistics::Wait& wait : waits.all()) {
    const char* const kind = wait.kind == Kind::kSend       ? "send"
                             : wait.kind == Kind::kReceive  ? "receive"
                             : wait.kind == Kind::kProbe    ? "probe"
                             : wait.kind == Kind::kTransfer ? "transfer"
                                                            : nullptr;
    if (kind == nullptr || items.size() == kMostOpenOperations) continue;
    Members members = operation(kind, wait.peer, wait.other_job != 0, wait.bytes);
    if (wait.kind != Kind::kTransfer) add_envelope(members, wait.context, wait.tag);
    items.push_back(members.object());
  }
  return items;
}

}  // namespace

std::string encode_head(const statistics::Identity& job, std::time_t started) {
  std::tm parts{};
  std::array<char, 32> time{};
  std::strftime(time.data(), time.size(), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&started, &parts));
  Members members;
  members.text("format", kFormat)
      .number("version", kVersion)
      .text("release", PACKAGE_VERSION)
      .text("program", text_of(job.program))
      .text("job", text_of(job.job));
  if (job.batch_job.front() != '\0') members.text("batch_job", text_of(job.batch_job));
  members.text("started", time.data()).number("size", job.job_size).raw("ranks", "[");
  return page('{' + members.bare());
}

std::string encode_empty_record(std::uint32_t rank) {
  return page(opening(rank) + Members{}.number("rank", rank).bare()) + page("") + page("}");
}

std::string encode_record(const Sources& sources, const Ending& ending, Instant now) {
  constexpr std::size_t kForAName = 32;
  const statistics::Segment& segment = sources.segment;
  const std::uint32_t rank = rank_of(sources.name);
  const TrafficLog::Totals traffic = sources.traffic.totals();
  std::uint64_t messages = 0;
  for (const std::uint64_t of_size : traffic.sizes) messages += of_size;

  Members totals;
  totals.number("rank", rank)
      .text("host", text_of(segment.identity.host))
      .number("pid", segment.identity.pid);
  add_ending(totals, ending);
  add_times(totals, segment.times, now);
  totals.number("messages", messages)
      .number("bytes", traffic.bytes)
      .list("rails", "[]", rail_items(segment.counters), kPageSize / 2)
      .list("counters", "{}", counter_items(segment.counters));

  Members peers;
  peers.list("peers", "[]", peer_items(traffic, sources.name));

  Members operations;
  operations.list("sizes", "[]", size_items(traffic), kPageSize / 2);
  if (ending.state != State::kFinalized) {
    operations.list("open_operations", "[]", open_items(segment.waits), kForAName);
  }
  operations.list("last_operations", "[]", last_items(sources));
  return page(opening(rank) + totals.bare()) + page(',' + peers.bare()) +
         page(',' + operations.bare() + '}');
}

}  // namespace roceway::report
