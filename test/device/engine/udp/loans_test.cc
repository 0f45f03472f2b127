// Pages that are lent do not change before they are read, and they do come back.
#include <fcntl.h>
#include <sys/uio.h>

#include "test/device/engine/simulated.h"
#include "test/device/posting.h"
#include "test/sim/support.h"

namespace roceway::test {
namespace {

using enum device::WorkKind;

TEST(Loans, NoPageChangesBeforeAReceiverThatStallsHasReadIt) {
  sim::for_seeds(8, [](std::uint64_t seed) {
    const bool faulty = seed % 2 == 0;
    sim::Network network{
        {.seed = seed,
         .faults = faulty ? sim::Faults{.loss = 0.001, .reordering = 0.002} : sim::Faults{},
         .mtu = 1408,
         .socket_capacity = 425'984,
         .lending = true}};
    SimulatedNode one{network};
    std::deque<SimulatedNode> peers;
    std::vector<Connection> links;
    while (peers.size() < 3)
      links.push_back(connect(one.station, peers.emplace_back(network).station));
    std::mt19937_64& random = network.generator();
    std::vector<std::pair<const Buffer*, const Buffer*>> transfers;
    for (unsigned i = 0; i < 150; ++i) {
      const std::size_t index = random() % peers.size();
      SimulatedNode& peer = peers[index];
      Buffer& source = one.station.add(pattern(1 + random() % 400'000, i));
      Buffer& target = peer.station.add(Data(source.data.size()));
      transfers.emplace_back(&source, &target);
      if (index == 0) {
        post(links[index].a, source.request(kWrite, target));
      } else {
        post(links[index].b, target.request(kRead, source));
        post_receive(one.station, 8);
        post(links[index].b, peer.station.add(Data(8)).request(kSend));
      }
      peer.host.state = random() % 3 == 0 ? sim::Host::State::kStopped : sim::Host::State::kRunning;
      network.run_for(random() % 40 * 1us);
    }
    for (SimulatedNode& peer : peers) peer.host.state = sim::Host::State::kRunning;
    network.run_for(1s);
    for (const auto& [source, target] : transfers) ASSERT_TRUE(source->data == target->data);
    for (const SimulatedNode& peer : peers) {
      const Counters& counters = peer.counters;
      EXPECT_EQ(counters.dropped_icrc.value() + counters.dropped_stray.value() +
                    counters.dropped_malformed.value() +
                    (faulty ? 0 : counters.dropped_duplicate.value()),
                0U);
    }
    EXPECT_GT(one.counters.spliced_sends.value(), 100U);  // Far more than there are slots.
  });
}

TEST(Loans, PagesThatAreWrittenOffStayAsTheKernelHasThem) {
  engine::SlotPool pool;
  std::byte* const slot = pool.take();
  ASSERT_NE(slot, nullptr);
  const Data lent = pattern(10'000);
  copy_bytes(slot, lent);
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
  const Descriptor out{ends[0]};
  const Descriptor in{ends[1]};
  const iovec piece{slot, lent.size()};
  if (vmsplice(in.get(), &piece, 1, 0) < 0) GTEST_SKIP() << "vmsplice is forbidden here";
  {
    engine::Loans loans{pool};
    loans.add(slot, 1);
  }
  ASSERT_EQ(pool.take(), slot);
  std::fill_n(slot, lent.size(), std::byte{0xee});
  Data held(lent.size());
  ASSERT_EQ(read(out.get(), held.data(), held.size()), std::ssize(held));
  EXPECT_TRUE(held == lent);
}

}  // namespace
}  // namespace roceway::test
