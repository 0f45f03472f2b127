// What a worker is made of and that needs no network: chains, credit and cards.
#include <gtest/gtest.h>

#include <set>

#include "protocol/eager/credit.h"
#include "protocol/match/chain.h"
#include "protocol/peer/worker_address.h"
#include "test/sim/support.h"

namespace roceway::protocol {
namespace {

using sim::Data;

std::set<const Block*> blocks_of(const Chain& chain) {
  std::set<const Block*> blocks;
  for (const Block* block = chain.first; block != nullptr; block = block->next) {
    blocks.insert(block);
  }
  return blocks;
}

TEST(Chain, GivesBackWhatWasStoredInPiecesOfAnySize) {
  BlockPool pool;
  for (const std::size_t size : {0, 1, 503, 504, 505, 1008, 32'768}) {
    for (const std::size_t step : {1, 100, 504, 505, 40'000}) {
      const Data data = sim::pattern(size, step);
      Chain chain = Chain::store(pool, data);
      EXPECT_EQ(blocks_of(chain).size() * sizeof(Block), Chain::footprint(size));
      Data read;
      while (chain.size != 0) {
        chain.read(pool, std::min<std::size_t>(step, chain.size),
                   [&](Bytes piece) { read.insert(read.end(), piece.begin(), piece.end()); });
      }
      EXPECT_TRUE(read == data) << size << " by " << step;
    }
  }
}

TEST(Chain, FreesEveryBlockWhenClearedHalfRead) {
  BlockPool pool;
  Chain chain = Chain::store(pool, Data(5000));
  const auto blocks = blocks_of(chain);
  chain.read(pool, 700, [](Bytes /*piece*/) {});
  chain.clear(pool);
  EXPECT_TRUE(blocks_of(Chain::store(pool, Data(5000))) == blocks);
}

TEST(CreditPool, NeverDealsOutMoreThanItsTotal) {
  constexpr std::size_t kTotal = std::size_t{48} << 20;
  for (const std::size_t ranks : {1, 2, 33, 1000, 100'000}) {
    CreditPool pool{kTotal, ranks};
    std::vector<Account> accounts(ranks,
                                  Account{static_cast<std::uint32_t>(pool.first_credit()), 0});
    accounts.resize(ranks + 50);  // Of other jobs.
    std::size_t dealt = ranks * pool.first_credit();
    for (int round = 0; round < 12; ++round) {
      for (Account& account : accounts) dealt += pool.lend(account, eager_cost(8));
    }
    for (; pool.set_aside(1000); dealt += 1000) {
    }
    EXPECT_LE(dealt, kTotal) << ranks;
    EXPECT_GT(dealt, kTotal / 10 * 9) << ranks;
  }
}

TEST(CreditPool, ReturnsFreedCreditInAFewLargeSums) {
  Account account{.window = 40'000};
  std::size_t returned = 0;
  unsigned sums = 0;
  for (int i = 0; i < 1001; ++i) {
    account.owed += 128;
    const std::size_t sum = account.must_repay() ? account.repay() : 0;
    returned += sum;
    sums += sum != 0 ? 1 : 0;
  }
  EXPECT_EQ(returned + account.owed, 1001U * 128);
  EXPECT_EQ(sums, 6U);
  EXPECT_EQ(account.take_use(), 1001U * 128);
  EXPECT_EQ(account.take_use(), 0U);
}

TEST(CreditPool, DealsOutAgainWhatASenderThatLeftHad) {
  CreditPool pool{std::size_t{4} << 20, 1};
  for (int job = 0; job < 1000; ++job) {
    Account account;
    ASSERT_EQ(pool.lend(account, eager_cost(8)), std::size_t{64} << 10) << job;
    pool.close(account);
  }
}

WorkerAddress sample_address() {
  return {make_name(7, 0xffff'fffe),
          "node17",
          123'456,
          {"roceway", sim::pattern(31, 1), sim::pattern(63, 2)},
          {},
          {"cma", sim::pattern(8, 3), sim::pattern(255, 4)}};
}

std::string error_decoding(Bytes encoded) {
  return sim::error_of([&] { static_cast<void>(WorkerAddress::decode(encoded)); });
}

TEST(WorkerAddress, SurvivesTheRoundTrip) {
  const WorkerAddress before = sample_address();
  const WorkerAddress after = WorkerAddress::decode(before.encode());
  EXPECT_EQ(job_of(after.name), 7U);
  EXPECT_EQ(rank_of(after.name), 0xffff'fffeU);
  EXPECT_EQ(after.host, before.host);
  EXPECT_EQ(after.first_credit, before.first_credit);
  for (const auto iface :
       {&WorkerAddress::network, &WorkerAddress::shared_memory, &WorkerAddress::single_copy}) {
    EXPECT_EQ((after.*iface).transport, (before.*iface).transport);
    EXPECT_TRUE((after.*iface).device == (before.*iface).device);
    EXPECT_TRUE((after.*iface).interface == (before.*iface).interface);
  }
}

TEST(WorkerAddress, ThatIsCutShortIsRefused) {
  const Data encoded = sample_address().encode();
  for (std::size_t size = 1; size < encoded.size(); ++size) {
    ASSERT_TRUE(sim::mentions(error_decoding(Bytes{encoded}.first(size)), {"damaged"})) << size;
  }
}

TEST(WorkerAddress, OfAnotherWireVersionIsRefusedByName) {
  Data encoded = sample_address().encode();
  encoded[0] = std::byte{99};
  EXPECT_TRUE(sim::mentions(error_decoding(encoded), {"node17 has wire version 99"}));
}

}  // namespace
}  // namespace roceway::protocol
