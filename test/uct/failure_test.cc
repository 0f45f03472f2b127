// Endpoints whose peer dies, and endpoints that are cancelled or destroyed.
#include <algorithm>

#include "test/uct/fixture.h"

namespace roceway::uct::test {
namespace {

TEST_F(Uct, TellsEachEndpointAndOperationOfADeadPeerOnce) {
  const protocol::OwnedEndpoint second = a.iface.connect(b.iface.address());
  ASSERT_EQ(send_number(ep, 1), UCS_OK);
  ASSERT_TRUE(flush());
  far_host.state = sim::Host::State::kDead;
  Completion done;
  ASSERT_EQ(send_number(ep, 2), UCS_OK);
  ASSERT_EQ(uct_ep_flush(ep, 0, &done), UCS_INPROGRESS);
  net.run_for(1min);
  EXPECT_TRUE(a.failed == (std::vector{ep, second.get()}));
  EXPECT_EQ(done.calls, 1);
  EXPECT_EQ(done.status, UCS_ERR_ENDPOINT_TIMEOUT);
  EXPECT_EQ(send_number(ep, 3), UCS_ERR_ENDPOINT_TIMEOUT);
  EXPECT_TRUE(last_failure(a.iface.domain()).peer_is_gone);
  EXPECT_TRUE(sim::mentions(last_failure(a.iface.domain()).text, {"h1", "h2", "e0"}));
  EXPECT_FALSE(a.iface.connect(b.iface.address()));
}

TEST_F(Uct, FindsADeadPeerByChecksAlone) {
  ASSERT_EQ(send_number(ep, 1), UCS_OK);
  ASSERT_TRUE(flush());
  far_host.state = sim::Host::State::kDead;
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(uct_ep_check(ep, 0, nullptr), UCS_OK);
    net.run_for(1s);
  }
  EXPECT_EQ(a.failed.size(), 1U);
}

TEST_F(Uct, ADestroyedEndpointCallsNothingBackAndItsMessagesStillArrive) {
  const Region target{b, pattern(100, 1)};
  Data fetched;
  Completion done{2};
  ASSERT_EQ(send_number(ep, 1), UCS_OK);
  ASSERT_EQ(
      uct_ep_get_bcopy(ep, unpack_data, &fetched, 100, target.address(), target.key.rkey, &done),
      UCS_INPROGRESS);
  ASSERT_EQ(uct_ep_flush(ep, 0, &done), UCS_INPROGRESS);
  endpoint.reset();
  endpoint = a.iface.connect(b.iface.address());
  ASSERT_EQ(send_number(endpoint.get(), 2), UCS_OK);
  ASSERT_TRUE(flush());
  EXPECT_EQ(b.messages.size(), 2U);
  EXPECT_EQ(done.count, 2);
  EXPECT_TRUE(fetched.empty());
}

TEST_F(Uct, ACancelledEndpointRefusesMoreAndIsNotToldOfAFailure) {
  ASSERT_EQ(send_number(ep, 1), UCS_OK);
  Completion done;
  EXPECT_EQ(uct_ep_flush(ep, UCT_FLUSH_FLAG_CANCEL, &done), UCS_OK);
  EXPECT_EQ(send_number(ep, 2), UCS_ERR_CANCELED);
  far_host.state = sim::Host::State::kDead;
  net.run_for(1min);
  EXPECT_TRUE(a.failed.empty());
  EXPECT_EQ(uct_ep_flush(ep, UCT_FLUSH_FLAG_CANCEL, &done), UCS_OK);
  EXPECT_EQ(done.calls, 0);
}

TEST(CancelledUct, LetsGoOfItsMemoryWithoutThePeerAndHarmsNoOtherEndpoint) {
  sim::for_seeds(48, [](std::uint64_t seed) {
    const bool has_nics = (seed & 1) != 0;
    const bool stops = (seed & 2) != 0;
    sim::Network net{{.seed = seed, .faults = {.loss = 0.01}, .mtu = 4096}};
    sim::Host& near_host = has_nics ? sim::add_nic(net.add_host()) : net.add_host();
    sim::Host& far_host = has_nics ? sim::add_nic(net.add_host()) : net.add_host();
    near_host.settings.endpoints = far_host.settings.endpoints =
        std::array{EndpointUse::kAuto, EndpointUse::kRc, EndpointUse::kUd}[seed % 3];
    Process a{near_host};
    Process b{far_host};
    const protocol::OwnedEndpoint doomed = a.iface.connect(b.iface.address());
    const protocol::OwnedEndpoint other = a.iface.connect(b.iface.address());
    Transfers first{a, b}, announced{a, b}, spared{a, b}, last{a, b};
    first.start(doomed.get(), false);
    net.run_for(10ms);
    if (stops) far_host.state = sim::Host::State::kStopped;
    announced.start(doomed.get(), has_nics);
    ASSERT_EQ(send_number(doomed.get(), 1), UCS_OK);
    spared.start(other.get(), false);
    last.start(doomed.get(), has_nics);
    net.run_for(mix(seed) % 100 * 1us);

    Completion cancelled;
    if (uct_ep_flush(doomed.get(), UCT_FLUSH_FLAG_CANCEL, &cancelled) != UCS_OK) {
      ASSERT_TRUE(net.run_until([&] { return cancelled.calls != 0; }, 10ms));
    }
    for (Transfers* const each : {&first, &announced, &last}) {
      EXPECT_EQ(each->done.calls, 1);
      each->reuse_buffers();
    }
    EXPECT_TRUE(!stops || last.done.status == UCS_ERR_CANCELED);
    far_host.state = sim::Host::State::kRunning;
    ASSERT_TRUE(
        net.run_until([&] { return uct_ep_flush(other.get(), 0, nullptr) == UCS_OK; }, 10s));

    EXPECT_EQ(spared.done.status, UCS_OK);
    EXPECT_TRUE(spared.target.data == spared.data && spared.back.data == spared.data);
    EXPECT_TRUE(announced.target.data == announced.data);
    ASSERT_GE(b.messages.size(), has_nics ? 2U : 1U);
    for (const Data& message : b.messages) {
      EXPECT_TRUE(message.size() == 8 || message == Data(Transfers::kMessageSize, std::byte{1}));
    }
    for (const Transfers* const each : {&first, &announced, &last}) {
      EXPECT_EQ(each->done.calls, 1);
      EXPECT_TRUE(each->back.data == each->source.data);
      EXPECT_EQ(std::ranges::count(each->target.data, std::byte{0xff}), 0);
    }
  });
}

}  // namespace
}  // namespace roceway::uct::test
