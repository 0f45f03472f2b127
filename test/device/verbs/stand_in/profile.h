// How a stand-in makes a Soft-RoCE device depart from its own behaviour. The vendors' profiles
// follow their providers in rdma-core. None was compared with a real NIC.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace roceway::test::stand_in {

enum class Inlining : std::uint8_t {
  kRefusesMore,  // A queue pair that asks for more than the limit is not made.
  kGrantsLess,   // The queue pair is made with the limit.
  kIgnored,      // The NIC fetches the data whatever the request says.
};

// What becomes of a receive from a shared queue when its queue pair is put into the error state.
enum class Flush : std::uint8_t {
  kAtOnce,
  kLate,  // The receive completes a little later, followed by the event of the last receive.
  kLost,
};

// What happens once the NIC is struck.
enum class Fault : std::uint8_t {
  kNone,
  // The NIC is removed: calls fail, nothing completes, and its descriptor is ready for ever.
  kDies,
  kDrops,  // The NIC stays up, and nothing that it is given to send arrives.
  kErrs,   // The NIC's connected RC queue pairs fail with an event, once.
};

enum class Forking : std::uint8_t {
  kAsItIs,
  kHidesPages,  // The kernel does not copy pinned pages, so libibverbs hides them from children.
  kTooLate,     // The same kernel, and memory was registered before ibv_fork_init().
};

struct Profile {
  const char* name = "plain";
  std::uint32_t max_inline = 512;
  Inlining inlining = Inlining::kRefusesMore;
  Flush flush = Flush::kAtOnce;
  bool shared_queues = true;
  bool datagrams = true;
  bool resizes = true;
  bool thread_domains = false;
  bool extended_posts = false;  // The NIC's ibv_wr_* calls are those of Soft-RoCE, unchanged.
  bool tells_largest_message = true;
  bool posts_after_failure = true;
  // The numbers of its UD queue pairs, and of all its peers', are above 65535.
  bool high_numbers = false;
  bool masks_source_numbers = false;
  std::chrono::microseconds port_query{};
  std::uint8_t lane_speed = 0;  // As in ibv_port_attr, for four lanes. With 0 it is Soft-RoCE's.
  bool infiniband = false;
  bool v1_alone = false;
  Fault fault = Fault::kNone;

  // Quotas, of which its attributes tell nothing.
  bool refuses_shared_queues = false;
  int largest_completion_queue = INT32_MAX;
  std::uint32_t deepest_datagram_queue = UINT32_MAX;
  unsigned address_handles = UINT32_MAX;

  // What the NIC's host does.
  bool foreign_gids = false;  // Another container has each address too, and is listed first.
  bool gid_table_fails = false;
  Forking forking = Forking::kAsItIs;
};

// Ends the process if there is no profile of that name.
[[nodiscard]] Profile profile_named(std::string_view name);

// Devices that are opened while this lives get the profile.
class Choice {
 public:
  explicit Choice(const Profile& profile);
  Choice(const Choice&) = delete;
  Choice& operator=(const Choice&) = delete;
  ~Choice();
};

// The profile of a Choice, or else that of the variable STAND_IN: a profile's name for all devices,
// or DEVICE=NAME entries with commas between them.
[[nodiscard]] std::optional<Profile> chosen_for(std::string_view device);

}  // namespace roceway::test::stand_in
