#include "test/mpi/harness/options.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace roceway::mpi_test {
namespace {

constexpr const char* kUsage = R"(usage: mpirun ... mpi_cases [OPTION]... TOPIC|TOPIC.CASE...
       mpi_cases --list
  --stock            the PML is not Roceway: leave out what only Roceway promises
  --light            a tenth of the repetitions
  --thread-multiple  ask for MPI_THREAD_MULTIPLE
  --no-single-copy   expect that ranks of one host do not read each other's memory
  --on-gpu           expect that no buffer is read in place, as all are on a GPU
  --forbid-readv     make process_vm_readv fail, as a container does
  --forbid-writev    the same for process_vm_writev
  --forbid-vmsplice  the same for vmsplice
  --forbid-userfaultfd=RANK  the same for userfaultfd, on one rank
  --seed=N           of random traffic (1)
  --pause=SECONDS    how long a rank that computes makes no MPI call (60)
  --port=N           the port that the ranks were told to bind
  --zero=COUNTER     at the end, no rank has counted this
  --nonzero=COUNTER  at the end, some rank has counted this
)";

Options parsed;

[[noreturn]] void exit_with_usage() {
  std::fputs(kUsage, stderr);
  std::_Exit(2);
}

int number(const char* text) {
  char* end = nullptr;
  const long value = std::strtol(text, &end, 10);
  if (end == text || *end != '\0') {
    exit_with_usage();
  }
  return static_cast<int>(value);
}

bool parse_option(const std::string& name, const char* value) {
  const std::array<std::pair<const char*, bool*>, 9> flags{{
      {"--list", &parsed.list},
      {"--stock", &parsed.stock},
      {"--light", &parsed.light},
      {"--thread-multiple", &parsed.thread_multiple},
      {"--no-single-copy", &parsed.no_single_copy},
      {"--on-gpu", &parsed.on_gpu},
      {"--forbid-readv", &parsed.forbid_readv},
      {"--forbid-writev", &parsed.forbid_writev},
      {"--forbid-vmsplice", &parsed.forbid_vmsplice},
  }};
  for (const auto& [flag, field] : flags) {
    if (name == flag) {
      *field = true;
      return true;
    }
  }
  if (name == "--seed=") {
    parsed.seed = number(value);
  } else if (name == "--forbid-userfaultfd=") {
    parsed.forbid_userfaultfd = number(value);
  } else if (name == "--pause=") {
    parsed.pause = number(value);
  } else if (name == "--port=") {
    parsed.port = number(value);
  } else if (name == "--zero=") {
    parsed.zero.emplace_back(value);
  } else if (name == "--nonzero=") {
    parsed.nonzero.emplace_back(value);
  } else {
    return false;
  }
  return true;
}

}  // namespace

void parse_options(int argc, char** argv) {
  parsed.command.assign(argv, argv + argc + 1);
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    const std::size_t equals = word.find('=');
    const std::size_t value = equals == std::string::npos ? word.size() : equals + 1;
    if (!word.starts_with('-')) {
      parsed.names.push_back(word);
    } else if (!parse_option(word.substr(0, value), word.c_str() + value)) {
      exit_with_usage();
    }
  }
  if (parsed.names.empty() && !parsed.list) {
    exit_with_usage();
  }
}

const Options& options() { return parsed; }

int scaled(int full) { return parsed.light ? (full + 9) / 10 : full; }

}  // namespace roceway::mpi_test
