// What of a rank's memory its peers can reach on the engine, and for how long.
#include <gtest/gtest.h>

#include "protocol/rma/service.h"
#include "protocol/rma/window.h"
#include "test/protocol/cluster.h"
#include "uct/memory_domain.h"

namespace roceway::protocol {
namespace {

using device::Access;

// What `key` allows on `size` bytes from `start`: r for read, w for write, a for atomics.
std::string rights(Rank& rank, Rkey key, const std::byte* start, std::int64_t offset,
                   std::size_t size) {
  uct_md_h domain = rank.worker->network().domain();
  const engine::KeyTable& keys = uct::MemoryDomain::from(domain).memory().engine_keys();
  const auto when = [&](Access access, const char* letter) {
    return keys.find(key, address_of(start) + offset, size, access) != nullptr ? letter : "";
  };
  return std::string{when(Access::kRemoteRead, "r")} + when(Access::kRemoteWrite, "w") +
         when(Access::kRemoteAtomic, "a");
}

Rkey key_of(const Request& request) {
  return static_cast<const endpoint::Registration*>(request.registration)
      ->pack()[endpoint::kEngineIndex];
}

TEST(Exposure, OfASendIsToReadItsOwnBytesUntilItCompletes) {
  constexpr std::size_t kSize = 200'001;
  for (const Mode receiver : {Mode{}, Mode{.packed = true}}) {
    Cluster job{2};
    const auto& send = job[0].send(job[1], 1, sim::pattern(kSize, 1));
    ASSERT_NE(send.registration, nullptr);
    const Rkey key = key_of(send);
    EXPECT_EQ(rights(job[0], key, send.data.data(), 0, kSize), "r");
    EXPECT_EQ(rights(job[0], key, send.data.data(), -1, 1), "");
    EXPECT_EQ(rights(job[0], key, send.data.data(), kSize, 1), "");
    job[1].receive(&job[0], 1, kSize, receiver);
    ASSERT_TRUE(job.wait(send));
    EXPECT_EQ(rights(job[0], key, send.data.data(), 0, 1), "");
  }
}

TEST(Exposure, OfAReceiveIsNone) {
  Cluster job{2};
  job[0].send(job[1], 1, sim::pattern(200'000, 1));
  const auto& receive = job[1].receive(&job[0], 1, 200'000);
  ASSERT_TRUE(job.net.run_until([&] { return receive.registration != nullptr; }, 10s));
  EXPECT_EQ(rights(job[1], key_of(receive), receive.data.data(), 0, 8), "");
  EXPECT_TRUE(job.wait_all());
}

TEST(Exposure, OfAWindowEndsWithIt) {
  struct Nobody final : rma::Members {
    Peer& peer(int /*rank*/) noexcept override { std::abort(); }
    void progress() noexcept override {}
  } members;
  Cluster job{2};
  sim::Data memory(1000);
  rma::Service& service = job[0].worker->one_sided();
  rma::Window& window =
      service.make_window(members, {.ranks = 2, .memory = memory.data(), .size = memory.size()});
  const auto key = Reader{window.entry().region.start.key}.raw<Rkey>();
  EXPECT_EQ(rights(job[0], key, memory.data(), 0, 1000), "rw");
  EXPECT_EQ(rights(job[0], key, memory.data(), 1, 1000), "");
  service.destroy(window);
  EXPECT_EQ(rights(job[0], key, memory.data(), 0, 1), "");
}

}  // namespace
}  // namespace roceway::protocol
