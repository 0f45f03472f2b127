// Runs the cases that the command line names, in that order, in one MPI job.
#include <sys/syscall.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "test/mpi/harness/case.h"
#include "test/mpi/harness/process.h"
#include "test/mpi/harness/sanitizers.h"

namespace roceway::mpi_test {
namespace {

std::vector<Case>& all_cases() {
  static std::vector<Case> cases;
  return cases;
}

std::string full_name(const Case& named) { return std::string{named.topic} + "." + named.name; }

std::vector<Case> chosen_cases() {
  std::vector<Case> chosen;
  for (const std::string& name : options().names) {
    const std::size_t before = chosen.size();
    for (const Case& candidate : all_cases()) {
      if (name == candidate.topic || name == full_name(candidate)) {
        chosen.push_back(candidate);
      }
    }
    if (chosen.size() == before) {
      fail(Place{}, "there is no topic or case %s; see --list", name.c_str());
    }
  }
  return chosen;
}

void start_mpi() {
  const IgnoredLeaks ignored;
  // UCX tries process_vm_readv or process_vm_writev when it starts. For Roceway to meet a refusal,
  // the call must be forbidden later.
  if (options().forbid_writev) {
    forbid_system_call(SYS_process_vm_writev);
    if (options().forbid_readv) forbid_system_call(SYS_process_vm_readv);
  }
  if (options().forbid_vmsplice) forbid_system_call(SYS_vmsplice);
  const char* const rank = std::getenv("OMPI_COMM_WORLD_RANK");
  if (rank != nullptr && rank == std::to_string(options().forbid_userfaultfd)) {
    forbid_system_call(SYS_userfaultfd);
  }
  const int wanted = options().thread_multiple ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, wanted, &provided);
  CHECK_LE(wanted, provided);
  if (options().forbid_readv) {
    MPI_Barrier(MPI_COMM_WORLD);  // Newer releases try again for each peer.
    forbid_system_call(SYS_process_vm_readv);
  }
  note_signal_handlers();
  open_counters();
}

void run_on_pairs(const Case& chosen, const Group& world) {
  check(world.size == 2 || world.size == 4, "a case for pairs has two or four ranks");
  if (world.size == 2) {
    chosen.body(world);
    return;
  }
  for (const int distance : {1, 2}) {
    const Context context{"the pair with rank %d", world.rank ^ distance};
    MPI_Comm pair = MPI_COMM_NULL;
    MPI_Comm_split(world.comm, world.rank & ~distance, world.rank, &pair);
    chosen.body(Group{pair});
    MPI_Comm_free(&pair);
  }
}

void run_case(const Case& chosen, const Group& world) {
  const std::string name = full_name(chosen);
  const Context context{"%s on rank %d", name.c_str(), world.rank};
  if (chosen.needs_roceway && options().stock) {
    if (world.rank == 0) std::printf("%s is skipped: it is about Roceway itself\n", name.c_str());
    return;
  }
  const double start = MPI_Wtime();
  if (world.rank == 0) {
    std::printf("%s ...\n", name.c_str());
    std::fflush(stdout);
  }
  if (chosen.ranks == Ranks::kPair) {
    run_on_pairs(chosen, world);
  } else {
    chosen.body(world);
  }
  if (world.rank == 0) {
    std::printf("%s took %.2f s\n", name.c_str(), MPI_Wtime() - start);
  }
}

void check_final_counters(const Group& world) {
  for (const std::string& name : options().zero) {
    const Context context{"--zero=%s on rank %d", name.c_str(), world.rank};
    CHECK_EQ(counter(name.c_str()), 0);
  }
  for (const std::string& name : options().nonzero) {
    const Context context{"--nonzero=%s", name.c_str()};
    long long total = counter(name.c_str());
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_LONG_LONG, MPI_SUM, world.comm);
    CHECK(total > 0);
  }
}

void run_job() {
  const std::vector<Case> chosen = chosen_cases();
  start_mpi();
  const Group world{MPI_COMM_WORLD};
  for (const Case& next : chosen) {
    // A barrier comes only between cases: some are about a job's very first message, or its very
    // last.
    if (&next != &chosen.front()) {
      world.barrier();
    }
    run_case(next, world);
  }
  if (!options().stock) {
    check_final_counters(world);
  }
  const IgnoredLeaks ignored;
  close_counters();
  MPI_Finalize();
}

}  // namespace

bool add_case(const Case& added) noexcept {
  all_cases().push_back(added);
  return true;
}

}  // namespace roceway::mpi_test

int main(int argc, char** argv) {
  using namespace roceway::mpi_test;
  parse_options(argc, argv);
  if (options().list) {
    for (const Case& listed : all_cases()) {
      std::puts(full_name(listed).c_str());
    }
  } else {
    run_job();
  }
  return 0;
}
