// Bytes that are kept in a chain of blocks.
#include "protocol/match/chain.h"

#include <gtest/gtest.h>

#include <set>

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

}  // namespace
}  // namespace roceway::protocol
