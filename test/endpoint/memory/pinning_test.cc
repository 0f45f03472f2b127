// How a transport pins and unpins memory for its NICs.
#include <gtest/gtest.h>

#include <memory>
#include <optional>
#include <set>

#include "endpoint/memory/buffer_pool.h"
#include "test/endpoint/node.h"

namespace roceway::endpoint {
namespace {

TEST(NicCache, UnpinsWhatTheProgramHasFreedWithNoFurtherTransfer) {
  struct Monitor final : device::MemoryMonitor {
    std::optional<Pieces> watch(std::uint64_t start, std::uint64_t end) override {
      return Pieces{{start, end}};
    }
    bool is_watching(const Pieces& /*pieces*/) noexcept override { return true; }
    const device::UnmapLog& log() noexcept override { return unmapped; }
    device::UnmapLog unmapped;
  };
  struct Pins final : device::Domain {
    std::optional<device::Region> register_memory(MutableBytes /*memory*/,
                                                  device::Access /*access*/) noexcept override {
      ++count;
      return device::Region{};
    }
    void deregister(const device::Region& /*region*/) noexcept override { --count; }
    int count = 0;
  } pins;
  const auto monitor = std::make_shared<Monitor>();
  sim::Network net{{}};
  Node node{add_host(net, 1, true)};
  auto& cache = node.host.own_nics.front().cache;
  cache = std::make_unique<device::RegistrationCache>(pins, monitor, 1 << 20, node.host.counters);
  sim::Data buffer(4096);
  cache->deregister(
      cache->register_memory(buffer, device::Access::kRemoteRead).value_or(device::Region{}));
  ASSERT_EQ(pins.count, 1);
  monitor->unmapped.record(address_of(buffer.data()), buffer.size());
  net.run_for(100ms);
  for (int polls = 0; polls < 16; ++polls) node.transport.progress();
  EXPECT_EQ(pins.count, 0);
}

TEST(NicPools, GrowByHugePagesWhereMuchMayBePinned) {
  for (const bool ample : {false, true}) {
    sim::Network net{{}};
    sim::Host& host = add_host(net, 1, true);
    host.own_nics.front().pins_freely = ample;
    Memory memory{host};
    BufferPool pool{memory, buffer_for(kMaxNicMessage)};
    std::set<std::uint64_t> huge_pages;
    std::set<const Registration*> registrations;
    for (int i = 0; i < 250; ++i) {
      const Buffer& buffer = *pool.take();
      EXPECT_EQ(address_of(buffer.memory.data()) % 64, 0U);
      registrations.insert(buffer.registration);
      if (registrations.size() > 1) huge_pages.insert(address_of(buffer.memory.data()) / kHugePage);
    }
    EXPECT_EQ(registrations.size() == 2 && huge_pages.size() == 1, ample);
  }
}

}  // namespace
}  // namespace roceway::endpoint
