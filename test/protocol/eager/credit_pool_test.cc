// The arithmetic of a receiver's pool of eager credit.
#include <gtest/gtest.h>

#include <vector>

#include "protocol/eager/credit.h"

namespace roceway::protocol {
namespace {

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

}  // namespace
}  // namespace roceway::protocol
