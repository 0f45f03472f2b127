#include "cli/info/reference.h"

#include <sstream>

#include "base/counters/counters.h"
#include "base/settings/setting_sources.h"
#include "cli/common/json.h"

namespace roceway::cli {
namespace {

constexpr const char* kSettingsPage = R"(# Settings

A normal cluster needs none. Each setting is the variable `ROCEWAY_NAME`, and the MCA parameter
`pml_roceway_name`:

    ROCEWAY_RAILS=eth1 roceway run mpirun -np 2 ./app
    roceway run mpirun --mca pml_roceway_rails eth1 -np 2 ./app
    echo 'pml_roceway_rails = eth1' >>~/.openmpi/mca-params.conf

## Sources

A job, `roceway info` and `roceway check` take each value from the first of these that has one.
`roceway info` names the source of each, and its status is 1 if no job could start on the host.

| Source | Set by |
|---|---|
| `openmpi-mca-params-override.conf` | The site, in the folder that `ompi_info --path sysconfdir` prints |
| `OMPI_MCA_pml_roceway_name` | The environment, or `mpirun --mca` |
| `ROCEWAY_NAME` | The environment |
| The files of `mpirun --tune` | The user |
| `~/.openmpi/mca-params.conf` | The user |
| `openmpi-mca-params.conf` | The site, in the same folder as its other file |

Each host reads its own files. `roceway run` checks the variables before it starts the job and hands
them to the ranks on other hosts. Without it, `mpirun` hands over only MCA parameters and what `-x`
names. A stock UCX program reads no files, so `roceway run --ucx` hands it the values of the host
where it is run.

Open MPI 5's `mpirun` turns the user's file on its own host into parameters for all
ranks. These prevail over a `ROCEWAY_NAME` that neither `roceway run` nor the module has handed over.

## Names and values

Size units are powers of 1024, however they are spelled: `64k`, `64KB`, `64 KiB`, `1.5M`. A bare
size is bytes, and a bare time is seconds. A switch also takes yes, no, true, false, 1 and 0. Letter
case matters in no value, not even in an interface's name. An empty parameter means the default, and
an empty `ROCEWAY_NAME` counts as not set. A value that is not allowed stops the job.

A name that is no setting stops nothing. A near miss such as `ROCEWAY_RAIL`, and any unknown
`pml_roceway_` parameter, gets one warning. Other variables, such as `ROCEWAY_ROOT`, get none.

## Rails

One list can serve hosts that differ. An exclusion that matches nothing is fine. Any other entry that
matches no running interface gets a warning, and stops the job only on a host that is left with no rail.

| List | Takes |
|---|---|
| `all,!eth0` | Every interface but `eth0` and loopback |
| `^docker*,tun0` | Every interface but these and loopback |
| `eth[0,1]` | `eth0` and `eth1`. Braces serve as well |
| `eth[8-11]` | `eth8` to `eth11`. Brackets without a comma or a range of numbers match one character, as in a shell |
| `10.1.0.0/16,!ens3` | The addresses in that subnet, but for those of `ens3` |

## All settings

| Name | Default | Allowed | Meaning |
|---|---|---|---|
)";

constexpr const char* kCountersPage = R"(# Counters

Each rank keeps its own. A total only grows, a level is what holds now, and a peak is the highest
value of a level so far.

| Name | Kind | Meaning |
|---|---|---|
)";

std::string page_footer(const std::string& option) {
  return "\n`roceway info " + option +
         " --markdown` writes this page from the table in the source.\n";
}

const char* kind_name(CounterKind kind) {
  if (kind == CounterKind::kTotal) return "total";
  return kind == CounterKind::kLevel ? "level" : "peak";
}

std::string settings_as_text() {
  std::ostringstream text;
  for (const Setting& setting : setting_table()) {
    text << variable_name(setting) << ", " << parameter_name(setting) << "\n  " << setting.help
         << ".\n  Default: " << setting.default_value << ". Allowed: " << setting.allowed << ".\n";
  }
  return text.str();
}

std::string settings_as_json() {
  Json json;
  for (const Setting& setting : setting_table()) {
    json.push(Json::object({{"name", setting.name},
                            {"variable", variable_name(setting)},
                            {"mca_parameter", parameter_name(setting)},
                            {"default", setting.default_value},
                            {"allowed", setting.allowed},
                            {"help", setting.help}}));
  }
  return json.text();
}

std::string settings_as_markdown() {
  std::ostringstream rows;
  for (const Setting& setting : setting_table()) {
    rows << "| `" << setting.name << "` | `" << setting.default_value << "` | " << setting.allowed
         << " | " << setting.help << " |\n";
  }
  return kSettingsPage + rows.str() + page_footer("--settings");
}

std::string counters_as_text() {
  std::ostringstream text;
  for (const CounterInfo& counter : counter_table()) {
    text << column(counter.name) << counter.help << " (" << kind_name(counter.kind) << ")\n";
  }
  return text.str();
}

std::string counters_as_json() {
  Json json;
  for (const CounterInfo& counter : counter_table()) {
    json.push(Json::object(
        {{"name", counter.name}, {"kind", kind_name(counter.kind)}, {"help", counter.help}}));
  }
  return json.text();
}

std::string counters_as_markdown() {
  std::ostringstream rows;
  for (const CounterInfo& counter : counter_table()) {
    rows << "| `" << counter.name << "` | " << kind_name(counter.kind) << " | " << counter.help
         << " |\n";
  }
  return kCountersPage + rows.str() + page_footer("--counters");
}

}  // namespace

std::string describe_settings(Format format) {
  if (format == Format::kJson) return settings_as_json();
  return format == Format::kMarkdown ? settings_as_markdown() : settings_as_text();
}

std::string describe_counters(Format format) {
  if (format == Format::kJson) return counters_as_json();
  return format == Format::kMarkdown ? counters_as_markdown() : counters_as_text();
}

}  // namespace roceway::cli
