#include "device/memory/registration_cache.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

#include "test/sim/support.h"

namespace roceway::device {
namespace {

constexpr std::size_t kPages = 64;

// Pins pages as a NIC does: a region keeps those that its addresses had when it was made.
struct Pinner final : Domain {
  struct Pinned {
    MutableBytes memory;
    Access access;
    std::vector<unsigned> generations;
  };

  std::optional<Region> register_memory(MutableBytes memory, Access access) noexcept override {
    if (bytes + memory.size() > limit) return std::nullopt;
    bytes += memory.size();
    regions[Lkey{++made}] = {memory, access, generations};
    return Region{Lkey{made}, Rkey{made}, nullptr};
  }
  void deregister(const Region& region) noexcept override {
    const auto gone = regions.extract(region.lkey);
    ASSERT_TRUE(gone);
    bytes -= gone.mapped().memory.size();
  }

  std::vector<unsigned> generations = std::vector<unsigned>(kPages);
  std::map<Lkey, Pinned> regions;
  std::size_t bytes = 0;
  std::size_t limit = SIZE_MAX;
  std::uint32_t made = 0;
};

struct FakeMonitor final : MemoryMonitor {
  std::optional<Pieces> watch(std::uint64_t start, std::uint64_t end) override {
    if (start < refused.end && refused.start < end) return std::nullopt;
    return Pieces{{start, end}};
  }
  bool is_watching(const Pieces& /*pieces*/) noexcept override {
    if (late) unmapped.record(late->start, late->end - late->start);
    late.reset();
    return watching;
  }
  const UnmapLog& log() noexcept override { return unmapped; }

  UnmapLog unmapped;
  Piece refused;
  std::optional<Piece> late;  // A loss that is logged at the last moment.
  bool watching = true;
};

MemoryMonitor::Piece piece_of(MutableBytes memory) {
  return {address_of(memory.data()), address_of(memory.data()) + memory.size()};
}

struct Rig {
  explicit Rig(std::size_t capacity_pages) : cache{nic, monitor, capacity_pages * page, counters} {}

  [[nodiscard]] MutableBytes pages(std::size_t first, std::size_t count) const {
    return {base + first * page, count * page};
  }
  [[nodiscard]] std::size_t page_of(const std::byte& byte) const {
    return static_cast<std::size_t>(&byte - base) / page;
  }

  // As the kernel does, this takes the whole of every page that `memory` touches.
  void unmap(MutableBytes memory) {
    for (auto at = page_of(memory.front()); at <= page_of(memory.back()); ++at) {
      monitor->unmapped.record(address_of(pages(at, 1).data()), page);
      ++nic.generations[at];
    }
  }

  Region take(MutableBytes memory, Access access = Access::kRemoteRead) {
    const Region region = cache.register_memory(memory, access).value_or(Region{});
    const Pinner::Pinned& pinned = nic.regions.at(region.lkey);
    EXPECT_EQ(pinned.access, access);
    EXPECT_TRUE(&pinned.memory.front() <= &memory.front() &&
                &memory.back() <= &pinned.memory.back());
    for (auto at = page_of(memory.front()); at <= page_of(memory.back()); ++at) {
      EXPECT_EQ(pinned.generations[at], nic.generations[at]) << "page " << at << " is stale";
    }
    return region;
  }

  // Returns whether the memory was still registered.
  bool use(MutableBytes memory, Access access = Access::kRemoteRead) {
    const std::uint32_t before = nic.made;
    cache.deregister(take(memory, access));
    return nic.made == before;
  }

  std::size_t page = static_cast<std::size_t>(getpagesize());
  std::vector<std::byte> storage = std::vector<std::byte>((kPages + 1) * page);
  std::byte* base = storage.data() + (page - address_of(storage.data()) % page);
  Pinner nic;
  std::shared_ptr<FakeMonitor> monitor = std::make_shared<FakeMonitor>();
  Counters counters;
  RegistrationCache cache;
};

TEST(RegistrationCache, IsNeverStaleAndKeepsWithinItsCapacity) {
  sim::for_seeds(50, [](std::uint64_t seed) {
    Rig rig{24};
    auto below = [state = seed << 32](std::size_t bound) mutable { return mix(++state) % bound; };
    std::deque<Region> held;
    for (int step = 0; step < 2000; ++step) {
      const MutableBytes memory =
          rig.pages(0, kPages).subspan(below((kPages - 6) * rig.page), 1 + below(6 * rig.page));
      if (below(8) == 0) {
        rig.unmap(memory);
      } else {
        held.push_back(rig.take(memory, below(2) == 0 ? Access::kRemoteRead : Access::kLocalWrite));
      }
      for (; !held.empty() && below(3) != 0; held.pop_front()) {
        ASSERT_TRUE(rig.nic.regions.contains(held.front().lkey));
        rig.cache.deregister(held.front());
      }
      ASSERT_TRUE(!held.empty() || rig.nic.bytes <= 24 * rig.page);
    }
    for (const Region& region : held) rig.cache.deregister(region);
    EXPECT_GT(rig.counters.registration_hits.value(), 0U);
    EXPECT_GT(rig.counters.registration_evictions.value(), 0U);
  });
}

TEST(RegistrationCache, EvictsWhatWasUnusedLongest) {
  Rig rig{2};
  for (const std::size_t page : {0, 2, 0, 4}) rig.use(rig.pages(page, 1));
  EXPECT_EQ(rig.counters.registration_evictions.value(), 1U);
  EXPECT_TRUE(rig.use(rig.pages(0, 1)));
  EXPECT_FALSE(rig.use(rig.pages(2, 1)));
}

TEST(RegistrationCache, BufferPastItsCapacityDrivesNoOtherOut) {
  Rig rig{2};
  rig.use(rig.pages(0, 1));
  rig.use(rig.pages(8, 3));
  EXPECT_EQ(rig.nic.bytes, rig.page);
  EXPECT_TRUE(rig.use(rig.pages(0, 1)));
}

TEST(RegistrationCache, OverlappingPartsOfAnArrayBecomeOneRegistration) {
  Rig rig{16};
  for (const std::size_t first : {0, 6, 3}) rig.use(rig.pages(first, 4));
  EXPECT_TRUE(rig.use(rig.pages(0, 10)));
  EXPECT_EQ(rig.nic.regions.size(), 1U);
}

TEST(RegistrationCache, HoldsABoundedNumberOfSmallEntries) {
  Rig rig{kPages};
  for (std::size_t i = 0; i < 2 * RegistrationCache::kMostEntries; ++i) {
    rig.use(rig.pages(0, kPages).subspan(2 * i, 1));
  }
  EXPECT_EQ(rig.nic.regions.size(), RegistrationCache::kMostEntries);
}

TEST(RegistrationCache, GivesUpWhatIsOnlyKeptWhenTheNicRefuses) {
  Rig rig{16};
  rig.nic.limit = 8 * rig.page;
  const Region held = rig.take(rig.pages(0, 2));
  rig.use(rig.pages(10, 4));
  EXPECT_FALSE(rig.use(rig.pages(20, 6)));
  EXPECT_FALSE(rig.cache.register_memory(rig.pages(30, 7), Access::kRemoteRead));
  EXPECT_TRUE(rig.nic.regions.contains(held.lkey));
  rig.cache.deregister(held);
}

TEST(RegistrationCache, KeepsNothingThatPeersMayWrite) {
  Rig rig{16};
  for (const Access access : {Access::kLocalWrite | Access::kRemoteWrite,
                              Access::kLocalWrite | Access::kRemoteAtomic, Access::kAll}) {
    rig.use(rig.pages(0, 1), access);
    EXPECT_TRUE(rig.nic.regions.empty());
  }
}

TEST(RegistrationCache, KeepsNothingThatIsNotWatched) {
  Rig rig{16};
  rig.monitor->refused = piece_of(rig.pages(3, 1));
  rig.use(rig.pages(0, 4));
  EXPECT_TRUE(rig.nic.regions.empty());

  rig.use(rig.pages(0, 2));
  rig.monitor->watching = false;
  EXPECT_FALSE(rig.use(rig.pages(0, 2)));
}

TEST(RegistrationCache, HeedsALossThatIsLoggedDuringTheLookUp) {
  Rig rig{16};
  rig.use(rig.pages(0, 2));
  rig.monitor->late = piece_of(rig.pages(1, 1));
  EXPECT_FALSE(rig.use(rig.pages(0, 2)));
}

TEST(RegistrationCache, ForgetsAllOnlyWhenItHasMissedAnUnmap) {
  Rig rig{16};
  rig.use(rig.pages(0, 1));
  for (int i = 0; i < 1000; ++i) rig.unmap(rig.pages(1, 1));
  EXPECT_TRUE(rig.use(rig.pages(0, 1)));
  rig.unmap(rig.pages(0, 1));
  for (int i = 0; i < 5000; ++i) rig.unmap(rig.pages(1, 1));
  EXPECT_FALSE(rig.use(rig.pages(0, 1)));
  EXPECT_TRUE(rig.use(rig.pages(0, 1)));
}

}  // namespace
}  // namespace roceway::device
