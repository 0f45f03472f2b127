// What an interface claims, and its messages, puts, gets, atomics, pending requests and flushes.
#include <deque>

#include "test/uct/fixture.h"

namespace roceway::uct::test {
namespace {

struct PendingNumber : uct_pending_req_t {
  PendingNumber(uct_ep_h to, std::uint64_t value)
      : uct_pending_req_t{}, endpoint{to}, number{value} {
    func = [](uct_pending_req_t* request) {
      const auto& self = *static_cast<PendingNumber*>(request);
      return send_number(self.endpoint, self.number);
    };
  }
  uct_ep_h endpoint;
  std::uint64_t number;
};

TEST_F(Uct, ClaimsWhatTheseTestsShowAndFitsUcpsAddresses) {
  constexpr std::uint64_t kInterNode = UCS_BIT(54);
  EXPECT_EQ(can.flags,
            kInterNode | UCT_IFACE_FLAG_AM_SHORT | UCT_IFACE_FLAG_AM_BCOPY |
                UCT_IFACE_FLAG_PUT_SHORT | UCT_IFACE_FLAG_PUT_BCOPY | UCT_IFACE_FLAG_PUT_ZCOPY |
                UCT_IFACE_FLAG_GET_BCOPY | UCT_IFACE_FLAG_GET_ZCOPY | UCT_IFACE_FLAG_ATOMIC_CPU |
                UCT_IFACE_FLAG_PENDING | UCT_IFACE_FLAG_EP_CHECK | UCT_IFACE_FLAG_CB_SYNC |
                UCT_IFACE_FLAG_CONNECT_TO_IFACE | UCT_IFACE_FLAG_ERRHANDLE_PEER_FAILURE);
  EXPECT_LE(a.iface.attributes().device_addr_len, 31U);
  EXPECT_LE(a.iface.attributes().iface_addr_len, 63U);
}

TEST_F(Uct, CarriesActiveMessagesUpToTheSizesThatItClaims) {
  Data small = pattern(can.am.max_short, 1);
  Data large = pattern(can.am.max_bcopy, 2);
  const auto header = Reader{small}.raw<std::uint64_t>();
  const auto rest = static_cast<unsigned>(small.size() - sizeof header);
  const uct_iov_t piece{small.data(), small.size(), nullptr, 0, 1};
  EXPECT_EQ(uct_ep_am_short(ep, 0, header, &small[sizeof header], rest), UCS_OK);
  EXPECT_EQ(uct_ep_am_short(ep, 0, header, large.data(), rest + 1), UCS_ERR_INVALID_PARAM);
  EXPECT_EQ(uct_ep_am_bcopy(ep, 0, pack_data, &large, 0), static_cast<ssize_t>(large.size()));
  EXPECT_EQ(uct_ep_am_short_iov(ep, 0, &piece, 1), UCS_OK);
  ASSERT_TRUE(flush());
  EXPECT_TRUE(b.messages == (std::vector{small, large, small}));
}

TEST_F(Uct, GathersAShortMessageFromAnyNumberOfPieces) {
  Data data = pattern(can.am.max_short + 1, 1);
  std::vector<uct_iov_t> pieces{{data.data(), 8, nullptr, 0, 1},
                                {&data[8], 0, nullptr, 0, 1},
                                {&data[8], 100, nullptr, 0, 1},
                                {&data[108], data.size() - 108, nullptr, 0, 1}};
  EXPECT_EQ(uct_ep_am_short_iov(ep, 0, pieces.data(), pieces.size()), UCS_ERR_INVALID_PARAM);
  data.pop_back();
  --pieces.back().length;
  EXPECT_EQ(uct_ep_am_short_iov(ep, 0, pieces.data(), pieces.size()), UCS_OK);
  ASSERT_TRUE(flush());
  EXPECT_TRUE(b.messages == std::vector<Data>{data});
}

TEST_F(Uct, PutsAndGetsByCopyUpToTheSizesThatItClaims) {
  const Region target{b, Data(can.get.max_bcopy)};
  Data large = pattern(can.put.max_bcopy, 1);
  const Data small = pattern(can.put.max_short, 2);
  Data fetched;
  Completion done;
  EXPECT_EQ(uct_ep_put_bcopy(ep, pack_data, &large, target.address(), target.key.rkey),
            static_cast<ssize_t>(large.size()));
  EXPECT_EQ(uct_ep_put_short(ep, small.data(), small.size(), target.address(), target.key.rkey),
            UCS_OK);
  EXPECT_EQ(uct_ep_get_bcopy(ep, unpack_data, &fetched, target.data.size(), target.address(),
                             target.key.rkey, &done),
            UCS_INPROGRESS);
  ASSERT_TRUE(wait(done));
  copy_bytes(large.data(), small);
  EXPECT_TRUE(target.data == large && fetched == large);
}

TEST_F(Uct, PutsAndGetsInPlaceUpToTheSizesThatItClaims) {
  Region source{a, pattern(can.put.max_zcopy, 1)};
  const Region target{b, Data(can.put.max_zcopy)};
  Region back{a, Data(can.get.max_zcopy)};
  const uct_iov_t from = source.whole();
  const uct_iov_t to = back.whole();
  Completion done{2};
  EXPECT_EQ(uct_ep_put_zcopy(ep, &from, 1, target.address(), target.key.rkey, &done),
            UCS_INPROGRESS);
  EXPECT_EQ(uct_ep_get_zcopy(ep, &to, 1, target.address(), target.key.rkey, &done), UCS_INPROGRESS);
  ASSERT_TRUE(wait(done));
  EXPECT_EQ(done.status, UCS_OK);
  EXPECT_EQ(std::memcmp(back.data.data(), source.data.data(), source.data.size()), 0);
}

TEST_F(Uct, TakesPutsAndGetsOfNoBytesWithNoKey) {
  const uct_iov_t nothing{nullptr, 0, nullptr, 0, 1};
  Completion done{2};
  EXPECT_EQ(uct_ep_put_short(ep, nullptr, 0, 0, 0), UCS_OK);
  EXPECT_EQ(uct_ep_put_zcopy(ep, &nothing, 1, 0, UCT_INVALID_RKEY, &done), UCS_INPROGRESS);
  EXPECT_EQ(uct_ep_get_zcopy(ep, &nothing, 1, 0, UCT_INVALID_RKEY, &done), UCS_INPROGRESS);
  ASSERT_TRUE(wait(done));
  EXPECT_EQ(done.status, UCS_OK);
}

TEST_F(Uct, DoesEveryAtomic) {
  EXPECT_EQ(can.atomic64.fop_flags, UCS_MASK(UCT_ATOMIC_OP_LAST));
  EXPECT_EQ(can.atomic32.fop_flags, UCS_MASK(UCT_ATOMIC_OP_LAST));
  const Region word{b, Data(8)};
  const std::uint64_t at = word.address();
  const uct_rkey_t key = word.key.rkey;
  std::array<std::uint64_t, 3> old{};
  Completion done{3};
  EXPECT_EQ(uct_ep_atomic64_post(ep, UCT_ATOMIC_OP_ADD, 6, at, key), UCS_OK);
  EXPECT_EQ(uct_ep_atomic32_post(ep, UCT_ATOMIC_OP_XOR, 3, at, key), UCS_OK);
  EXPECT_EQ(uct_ep_atomic64_fetch(ep, UCT_ATOMIC_OP_ADD, 2, &old[0], at, key, &done),
            UCS_INPROGRESS);
  EXPECT_EQ(uct_ep_atomic_cswap64(ep, 7, 40, at, key, &old[1], &done), UCS_INPROGRESS);
  EXPECT_EQ(uct_ep_atomic_cswap64(ep, 7, 50, at, key, &old[2], &done), UCS_INPROGRESS);
  ASSERT_TRUE(wait(done));
  EXPECT_TRUE(old == (std::array<std::uint64_t, 3>{5, 7, 40}));
  EXPECT_EQ(Reader{word.data}.raw<std::uint64_t>(), 40U);
}

TEST_F(Uct, RunsPendingRequestsInOrderAndLetsNothingOvertakeThem) {
  PendingNumber needless{ep, 0};
  EXPECT_EQ(uct_ep_pending_add(ep, &needless, 0), UCS_ERR_BUSY);
  std::deque<PendingNumber> pending;
  std::uint64_t next = fill();
  while (next < 2000) {
    if (send_number(ep, next) != UCS_OK) {
      ASSERT_EQ(uct_ep_pending_add(ep, &pending.emplace_back(ep, next), 0), UCS_OK);
    }
    if (++next % 20 == 0) net.run_for(50us);
  }
  ASSERT_TRUE(flush());
  ASSERT_EQ(b.messages.size(), next);
  for (std::uint64_t i = 0; i < next; ++i) ASSERT_EQ(Reader{b.messages[i]}.raw<std::uint64_t>(), i);
}

TEST_F(Uct, HandsBackPurgedRequestsUnsent) {
  const std::uint64_t sent = fill();
  PendingNumber pending{ep, sent};
  ASSERT_EQ(uct_ep_pending_add(ep, &pending, 0), UCS_OK);
  EXPECT_EQ(uct_ep_flush(ep, 0, nullptr), UCS_ERR_NO_RESOURCE);
  void* purged = nullptr;
  uct_ep_pending_purge(
      ep, [](uct_pending_req_t* request, void* out) { *static_cast<void**>(out) = request; },
      &purged);
  EXPECT_EQ(purged, &pending);
  ASSERT_TRUE(flush());
  EXPECT_EQ(b.messages.size(), sent);
}

TEST_F(Uct, CompletesAFlushOnceAllBeforeItHaveArrived) {
  Completion done;
  EXPECT_EQ(uct_ep_flush(ep, 0, &done), UCS_OK);
  const std::uint64_t sent = fill();
  EXPECT_EQ(uct_ep_flush(ep, 0, &done), UCS_INPROGRESS);
  ASSERT_TRUE(wait(done));
  EXPECT_EQ(b.messages.size(), sent);
  EXPECT_EQ(uct_ep_flush(ep, 0, &done), UCS_OK);
  EXPECT_EQ(done.calls, 1);
}

}  // namespace
}  // namespace roceway::uct::test
