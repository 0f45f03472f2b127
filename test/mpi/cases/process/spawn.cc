// Spawning. The children run the same command line, so this is a job's only case.
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "test/mpi/harness/case.h"
#include "test/mpi/harness/sanitizers.h"

namespace roceway::mpi_test {
namespace {

constexpr int kChildren = 2;

// Returns how many of the remote ranks are on this host.
int talk_to_all(MPI_Comm inter) {
  int remote_size = 0;
  MPI_Comm_remote_size(inter, &remote_size);
  int neighbours = 0;
  for (int remote = 0; remote < remote_size; ++remote) {
    const Group other = Group{inter}.with(remote);
    neighbours += other.peer_is_local() ? 1 : 0;
    for (const int size : kSizes) {
      other.exchange(size, size);
    }
  }
  return neighbours;
}

void meet_and_part(MPI_Comm inter, bool is_child) {
  check_equal(talk_to_all(inter), 1, "parents and children have one rank on each host");
  MPI_Comm merged = MPI_COMM_NULL;
  MPI_Intercomm_merge(inter, is_child ? 1 : 0, &merged);
  int children = is_child ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &children, 1, MPI_INT, MPI_SUM, merged);
  CHECK_EQ(children, kChildren);
  MPI_Comm_free(&merged);
  MPI_Comm_disconnect(&inter);
}

#if OMPI_MAJOR_VERSION >= 5

// Open MPI 5's launcher crashes when it is to spawn several programs.
MPI_Comm spawn(const Group& world, std::vector<char*> command) {
  MPI_Info placement = MPI_INFO_NULL;
  MPI_Info_create(&placement);
  MPI_Info_set(placement, "map_by", "ppr:1:node:oversubscribe");
  MPI_Comm inter = MPI_COMM_NULL;
  MPI_Comm_spawn(command[0], &command[1], kChildren, placement, 0, world.comm, &inter,
                 MPI_ERRCODES_IGNORE);
  MPI_Info_free(&placement);
  return inter;
}

#else

MPI_Info on_host(const std::string& host) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "host", host.c_str());
  return info;
}

// Each child is a program of its own, placed by name: when Open MPI 4.1 spreads one spawned program
// over hosts, its daemons disagree about the ranks.
MPI_Comm spawn(const Group& world, std::vector<char*> command) {
  std::array programs{command[0], command[0]};
  std::array arguments{&command[1], &command[1]};
  const std::array counts{1, 1};
  std::array placements{on_host(host_name()), on_host(world.peer_host())};
  MPI_Comm inter = MPI_COMM_NULL;
  MPI_Comm_spawn_multiple(kChildren, programs.data(), arguments.data(), counts.data(),
                          placements.data(), 0, world.comm, &inter, MPI_ERRCODES_IGNORE);
  for (MPI_Info& placement : placements) {
    MPI_Info_free(&placement);
  }
  return inter;
}

#endif

// The files of UCX's shared memory and of mailboxes that this process has mapped.
std::set<std::string> shared_files() {
  std::set<std::string> files;
  std::ifstream maps{"/proc/self/maps"};
  for (std::string line; std::getline(maps, line);) {
    for (const char* const name : {"/ucx_shm_posix", "/memfd:roceway-"}) {
      if (const auto at = line.find(name); at != std::string::npos) files.insert(line.substr(at));
    }
  }
  return files;
}

// The children's memory lasts as long as a parent maps it. The parent's own mailboxes may be new.
void expect_children_unmapped(std::size_t files_before) {
  for (int tenth = 0; tenth < 200 && shared_files().size() > files_before + 1; ++tenth) {
    sleep_seconds(0.1);
  }
  CHECK_LE(static_cast<long long>(shared_files().size()), static_cast<long long>(files_before + 1));
}

void spawn_and_meet(const Group& world) { meet_and_part(spawn(world, options().command), false); }

WORLD_CASE(spawn, parents_outlive_their_children) {
  const IgnoredLeaks ignored;  // Open MPI keeps much of what it learns of another job.
  MPI_Comm parent = MPI_COMM_NULL;
  MPI_Comm_get_parent(&parent);
  if (parent != MPI_COMM_NULL) {
    meet_and_part(parent, true);
    world.exchange(kLarge, 1);
    return;
  }
  const std::size_t files_before = shared_files().size();
  spawn_and_meet(world);
  // Long enough to mistake children that have left for peers that died.
  for (int tenth = 0; tenth < 10 * options().pause; ++tenth) {
    world.exchange(kMedium, tenth);
    sleep_seconds(0.1);
  }
  if (!options().stock) expect_children_unmapped(files_before);
  // The second children may get the ports of the first. Open MPI 5.0.7 fails a second spawn, over
  // ob1 too.
  if (OMPI_MAJOR_VERSION < 5) spawn_and_meet(world);
}

}  // namespace
}  // namespace roceway::mpi_test
