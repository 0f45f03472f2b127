#include "mca/coll/placements.h"

#include <cstring>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "mca/common/open_mpi.h"
#include "mca/common/stack.h"
#include "mca/pml/identity.h"
#include "mca/release/release.h"
#include "ompi/mca/coll/base/base.h"

namespace roceway::mca {
namespace {

using collective::Placement;

constexpr const char* kModexKey = "roceway.seat";

// The hash of a host's name. Two hosts with one hash would cost only speed.
using HostKey = std::uint64_t;
constexpr HostKey kWithoutComponent = 0;

struct Known {
  std::mutex mutex;  // The mutex is not held while PMIx is asked, which may take long.
  std::unordered_map<const ompi_group_t*, std::weak_ptr<const Placement>> placements;
  std::unordered_map<std::uint32_t, HostKey> host_keys;  // By rank in the job.
};

// The tables are never destroyed, as a program may end MPI from a destructor of its own.
Known& known() {
  static auto* const instance = new Known;
  return *instance;
}

bool component_is_loaded() noexcept {
  opal_list_t* const all = &ompi_coll_base_framework.framework_components;
  for (opal_list_item_t* item = opal_list_get_first(all); item != opal_list_get_end(all);
       item = opal_list_get_next(item)) {
    const auto* const listed = reinterpret_cast<mca_base_component_list_item_t*>(item);
    if (std::strcmp(listed->cli_component->mca_component_name, kName) == 0) return true;
  }
  return false;
}

// The key is fetched by process name. Looking up each member's ompi_proc_t would make Open MPI
// create them all, where it otherwise does so on demand.
HostKey host_key_of(ompi_group_t* group, int rank) {
  const opal_process_name_t name = ompi_group_get_proc_name(group, rank);
  auto& host_keys = known().host_keys;
  {
    const std::lock_guard hold{known().mutex};
    if (const auto found = host_keys.find(name.vpid); found != host_keys.end())
      return found->second;
  }
  const auto published = release::get(name, kModexKey);
  HostKey host_key = kWithoutComponent;
  if (!published || published->size() != sizeof host_key) {
    // Stack::meet() ends the job with a better message for a rank without Roceway, or with another
    // version.
    static_cast<void>(Stack::meet(*ompi_group_peer_lookup(group, rank)));
    end_job("rank " + std::to_string(name.vpid) + " has not told " + host_name() +
            " of its host; install the same Roceway on all hosts");
  }
  std::memcpy(&host_key, published->data(), sizeof host_key);
  const std::lock_guard hold{known().mutex};
  host_keys[name.vpid] = host_key;
  return host_key;
}

}  // namespace

void publish_host_key() {
  const HostKey host_key =
      component_is_loaded() ? std::hash<std::string>{}(host_name()) | 1 : kWithoutComponent;
  if (const int result = release::put(kModexKey, std::as_bytes(std::span{&host_key, 1}))) {
    throw Error{host_name() + " cannot publish its name through PMIx: " + opal_strerror(result)};
  }
}

std::shared_ptr<const Placement> placement_of(ompi_communicator_t* communicator) {
  ompi_group_t* const group = communicator->c_local_group;
  auto& placements = known().placements;
  {
    const std::lock_guard hold{known().mutex};
    if (const auto found = placements.find(group); found != placements.end()) {
      if (auto shared = found->second.lock()) return shared;
    }
  }
  const int size = ompi_group_size(group);
  // Not every launcher tells a rank about all ranks of another job.
  for (int rank = 0; rank < size; ++rank) {
    if (ompi_group_get_proc_name(group, rank).jobid != OMPI_PROC_MY_NAME->jobid) return nullptr;
  }
  const auto during = Stack::worker().in_brief_call();
  std::vector<HostKey> hosts(size);
  for (int rank = 0; rank < size; ++rank) {
    hosts[rank] = host_key_of(group, rank);
    if (hosts[rank] == kWithoutComponent) return nullptr;
  }
  auto made = std::make_unique<const Placement>(hosts);
  // A placement can outlive its communicator, as coll/han leaks the modules below it. No other
  // group may then get this group's address.
  OBJ_RETAIN(group);
  const auto forget = [group = group, &placements](const Placement* placement) mutable {
    delete placement;
    const std::lock_guard hold_again{known().mutex};
    const auto found = placements.find(group);
    if (found != placements.end() && found->second.expired()) placements.erase(found);
    OBJ_RELEASE(group);
  };
  const std::shared_ptr<const Placement> placement{made.release(), forget};
  const std::lock_guard hold{known().mutex};
  placements[group] = placement;
  return placement;
}

}  // namespace roceway::mca
