#include "report/reading.h"

#include <fcntl.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/os/descriptor.h"
#include "base/settings/setting_values.h"
#include "base/text.h"
#include "roceway_config.h"

namespace roceway::report {
namespace {

using Value = nlohmann::json;

// This error's text completes "FILE is damaged: ".
struct Damage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The members of an object. A member that is missing is empty or zero, and a member of a wrong type
// is damage.
class Object {
 public:
  explicit Object(const Value& value) : value_{value} {
    if (!value.is_object()) throw Damage{"it has something else in the place of an object"};
  }

  [[nodiscard]] bool has(const char* name) const { return value_.contains(name); }
  [[nodiscard]] std::string text(const char* name) const {
    const Value* const found = find(name, &Value::is_string, "a text");
    return found != nullptr ? printable(found->get_ref<const std::string&>()) : "";
  }
  [[nodiscard]] bool flag(const char* name) const {
    const Value* const found = find(name, &Value::is_boolean, "true or false");
    return found != nullptr && found->get<bool>();
  }
  [[nodiscard]] std::uint64_t count(const char* name, std::uint64_t most = UINT64_MAX) const {
    const Value* const found = find(name, &Value::is_number_unsigned, "a count");
    if (found != nullptr && found->get<std::uint64_t>() > most) refuse(name, "in its range");
    return found != nullptr ? found->get<std::uint64_t>() : 0;
  }
  [[nodiscard]] std::uint32_t index(const char* name, std::uint32_t most = UINT32_MAX) const {
    return static_cast<std::uint32_t>(count(name, most));
  }
  [[nodiscard]] std::optional<std::int64_t> integer(const char* name) const {
    const Value* const found = find(name, &Value::is_number_integer, "an integer");
    return found != nullptr ? std::optional{found->get<std::int64_t>()} : std::nullopt;
  }
  [[nodiscard]] double seconds(const char* name) const {
    constexpr double kCenturies = 1e11;
    const Value* const found = find(name, &Value::is_number, "a time");
    const double time = found != nullptr ? found->get<double>() : 0;
    if (time < 0 || time > kCenturies) refuse(name, "a time");
    return time;
  }
  [[nodiscard]] Object object(const char* name) const {
    static const Value empty = Value::object();
    const Value* const found = find(name, &Value::is_object, "an object");
    return Object{found != nullptr ? *found : empty};
  }
  [[nodiscard]] std::vector<Object> objects(const char* name) const {
    std::vector<Object> all;
    if (const Value* const found = find(name, &Value::is_array, "a list")) {
      for (const Value& each : *found) all.emplace_back(each);
    }
    return all;
  }
  [[nodiscard]] std::map<std::string, std::uint64_t> counts() const {
    std::map<std::string, std::uint64_t> all;
    for (auto each = value_.begin(); each != value_.end(); ++each) {
      all[printable(each.key())] = count(each.key().c_str());
    }
    return all;
  }

  [[noreturn]] static void refuse(const char* name, const std::string& wanted) {
    throw Damage{quote(name) + " is not " + wanted};
  }

 private:
  [[nodiscard]] const Value* find(const char* name, bool (Value::*fits)() const noexcept,
                                  const char* wanted) const {
    const auto found = value_.find(name);
    if (found == value_.end()) return nullptr;
    if (!((*found).*fits)()) refuse(name, wanted);
    return &*found;
  }

  const Value& value_;
};

std::vector<Operation> read_operations(const std::vector<Object>& list) {
  std::vector<Operation> all;
  for (const Object& each : list) {
    const auto if_given = [&each](const char* name) {
      return each.has(name) ? std::optional{each.index(name)} : std::nullopt;
    };
    all.push_back({each.text("kind"), if_given("peer"), each.flag("other_job"), each.count("bytes"),
                   if_given("communicator"), each.integer("tag"), each.text("collective")});
  }
  return all;
}

Rank read_rank(const Object& record, std::uint32_t last_rank) {
  Rank rank;
  rank.number = record.index("rank", last_rank);
  rank.host = record.text("host");
  const auto* const state = std::ranges::find(kStateNames, record.text("state"));
  if (state == kStateNames.end()) Object::refuse("state", "a state");
  rank.state = static_cast<State>(state - kStateNames.begin());
  rank.signal = record.text("signal");
  rank.status = record.integer("status");
  rank.message = record.text("message");
  rank.seconds = record.seconds("seconds");
  // A rank's times are not all read at one instant.
  const Object waited = record.object("waited");
  rank.waited = std::min(waited.seconds("total"), rank.seconds);
  rank.brief = std::min(waited.seconds("brief"), rank.waited);
  rank.receiving = std::min(waited.seconds("receiving"), rank.waited - rank.brief);
  rank.current = std::min(waited.seconds("current"), rank.waited);
  rank.messages = record.count("messages");
  rank.bytes = record.count("bytes");
  for (const Object& rail : record.objects("rails")) {
    rank.rails.push_back({rail.text("name"), rail.text("provider"), rail.text("state") == "down",
                          rail.count("bytes"), rail.count("failovers")});
  }
  rank.counters = record.object("counters").counts();
  for (const Object& peer : record.objects("peers")) {
    rank.pairs.push_back({rank.number, peer.index("rank", last_rank), peer.count("messages"),
                          peer.count("bytes"), peer.seconds("waited")});
  }
  for (const Object& size : record.objects("sizes")) {
    rank.sizes[size.count("from", UINT64_MAX / 2)] += size.count("messages");
  }
  rank.open_operations = read_operations(record.objects("open_operations"));
  rank.last_operations = read_operations(record.objects("last_operations"));
  return rank;
}

Job read_version_1(const Object& top) {
  Job job;
  job.release = top.text("release");
  job.program = top.text("program");
  job.name = top.text("job");
  job.batch_job = top.text("batch_job");
  job.started = top.text("started");
  job.size = top.index("size");
  const std::vector<Object> records = top.objects("ranks");
  if (records.size() != job.size || job.size == 0) {
    throw Damage{"it lists " + counted(records.size(), "rank") + " for a job of " +
                 std::to_string(job.size)};
  }
  for (std::uint32_t number = 0; number < job.size; ++number) {
    if (records[number].index("rank") != number) throw Damage{"its ranks are not in order"};
    if (records[number].has("state")) job.add(read_rank(records[number], job.size - 1));
  }
  return job;
}

[[noreturn]] void refuse_as_foreign(const std::string& name) {
  throw Error{quote(name) + " is not a report of Roceway's; a job leaves one if ROCEWAY_REPORT " +
              "names a folder"};
}

Value parse_json(const std::string& text, const std::string& name) {
  try {
    return Value::parse(text);
  } catch (const Value::parse_error& error) {
    const std::string start = std::string{R"({"format":")"} + kFormat;
    if (!start.starts_with(text) && text.find(kFormat) == std::string::npos)
      refuse_as_foreign(name);
    if (error.byte <= text.size())
      throw Damage{"it is not JSON at byte " + std::to_string(error.byte)};
    throw Error{quote(name) + " is cut short after " + counted(text.size(), "byte") +
                "; copy it again from where the job left it"};
  } catch (const Value::out_of_range&) {
    throw Damage{"a number is too large"};
  }
}

std::string read_whole(const std::string& path) {
  const Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  std::string text;
  std::array<char, 1 << 16> piece{};
  for (ssize_t size = 1; size != 0; text.append(piece.data(), size)) {
    size = file ? read(file.get(), piece.data(), piece.size()) : -1;
    if (size < 0) {
      const std::string cause = describe_errno();
      throw Error{quote(path) + " cannot be read: " + cause};
    }
    // What is no JSON object may be a device that never ends.
    const std::size_t first = text.find_first_not_of(" \t\r\n");
    if (first != std::string::npos && text[first] != '{') refuse_as_foreign(path);
  }
  return text;
}

}  // namespace

Job parse_report(const std::string& text, const std::string& name) {
  try {
    const Value value = parse_json(text, name);
    const auto format = value.find("format");
    if (format == value.end() || *format != kFormat) refuse_as_foreign(name);
    const Object top{value};
    const std::uint64_t version = top.count("version");
    if (version == 1) return read_version_1(top);
    if (version == 0) throw Damage{"it has no version"};
    const std::string release = top.text("release");
    throw Error{quote(name) + " is a report of version " + std::to_string(version) +
                ", and Roceway " PACKAGE_VERSION " reads those up to version " +
                std::to_string(kVersion) + "; open it with " +
                (release.empty() ? "a later release" : "Roceway " + release + " or later")};
  } catch (const Damage& damage) {
    throw Error{quote(name) + " is damaged: " + damage.what() +
                ". If its job still runs, try again; otherwise copy it again from where the job " +
                "left it"};
  }
}

Job read_report(const std::string& path) { return parse_report(read_whole(path), path); }

}  // namespace roceway::report
