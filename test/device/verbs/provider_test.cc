// What the libibverbs provider does beyond the contract.
#include <gmock/gmock.h>

#include <cstdlib>
#include <set>
#include <thread>

#include "base/error.h"
#include "device/memory/locked_memory.h"
#include "device/verbs/rc_queue_pair.h"
#include "test/device/posting.h"
#include "test/device/real_time.h"
#include "test/device/verbs/links.h"

namespace roceway::test {
namespace {

using enum device::CompletionStatus;
using enum device::WorkKind;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Duration kLimit = 20s;

// Returns whether a descriptor or the deadline came before `limit`.
bool sleep_on(Wakeups& wakeups, Duration limit) {
  const Instant now = kRealClock.now();
  const Instant end = std::clamp(wakeups.deadline, now, now + limit);
  const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(end - now);
  return poll(wakeups.descriptors.data(), wakeups.descriptors.size(),
              static_cast<int>(timeout.count())) > 0 ||
         wakeups.deadline <= end;
}

// Polls the station only when it asks for that, as the keeper does.
bool progress_until(Station& station, const std::function<bool()>& done) {
  for (const Instant end = kRealClock.now() + kLimit; !done();) {
    Wakeups wakeups;
    station.device.add_wakeups(wakeups);
    if (!sleep_on(wakeups, kLimit) || kRealClock.now() > end) return false;
    station.poll(kRealClock.now());
  }
  return true;
}

bool eventually(const std::function<bool()>& done) {
  for (const Instant end = kRealClock.now() + kLimit; !done(); std::this_thread::sleep_for(10ms)) {
    if (kRealClock.now() > end) return false;
  }
  return true;
}

ibv_qp_attr attributes_of(device::RcQueuePair* queue_pair) {
  ibv_qp_attr attributes{};
  ibv_qp_init_attr initial{};
  EXPECT_EQ(ibv_query_qp(static_cast<verbs::RcQueuePair*>(queue_pair)->handle(), &attributes,
                         IBV_QP_AV | IBV_QP_MAX_QP_RD_ATOMIC, &initial),
            0);
  return attributes;
}

class VerbsProvider : public testing::Test {
 protected:
  bool await(const std::vector<device::Completion>& completions, std::size_t count) {
    return poll_until(
        a, b, [&] { return completions.size() >= count; }, kLimit);
  }

  device::NicPort port = find_port(kIpv4);
  NicHost first{port, kIpv4.host(1)};
  NicHost second{port, kIpv4.host(3)};
  Station& a = first.station;
  Station& b = second.station;
  Connection link = connect(a, b);
};

TEST_F(VerbsProvider, LastSmallSendsCompleteWithoutAnAckRequestEvenForASleeper) {
  for (int i = 0; i < 4; ++i) post_receive(b, 8);
  b.poll(kRealClock.now());
  for (int i = 0; i < 3; ++i) post(link.a, a.add(pattern(8)).request(kSend));
  ASSERT_TRUE(progress_until(a, [&] { return a.sent.size() >= 3; }));
  EXPECT_EQ(outcomes(a.sent), CompletionStatuses(3, kOk));

  // The request that fetched their completions has used no receive.
  ASSERT_TRUE(await(b.received, 3));
  poll_until(
      a, b, [] { return false; }, 30ms);
  EXPECT_EQ(outcomes(b.received), CompletionStatuses(3, kOk));
  EXPECT_EQ(a.sent.size(), 3U);
}

TEST_F(VerbsProvider, AnAckRequestBringsCompletionsWhileTimeStandsStill) {
  const Instant frozen = kRealClock.now();
  post_receive(b, 8);
  b.poll(frozen);
  a.poll(frozen);
  post(link.a, a.add(pattern(8)).request(kSend));
  link.a->request_ack();
  ASSERT_TRUE(eventually([&] { return a.poll(frozen); }));
  EXPECT_EQ(outcomes(a.sent), CompletionStatuses{kOk});
}

TEST_F(VerbsProvider, IdleDeviceSleepsUntilEachMessageArrives) {
  for (std::size_t count = 1; count <= 2; ++count) {
    post_receive(b, 8);
    Wakeups wakeups;
    b.device.add_wakeups(wakeups);
    EXPECT_EQ(wakeups.deadline, kNever);
    EXPECT_FALSE(sleep_on(wakeups, 20ms));
    post(link.a, a.add(pattern(8)).request(kSend));
    ASSERT_TRUE(sleep_on(wakeups, kLimit));
    b.poll(kRealClock.now());
    EXPECT_EQ(outcomes(b.received), CompletionStatuses(count, kOk));
  }
}

TEST_F(VerbsProvider, MessageThatCameBeforeTheSleepPreventsIt) {
  post_receive(b, 1000);
  b.poll(kRealClock.now());
  post(link.a, a.add(pattern(1000)).request(kSend));
  ASSERT_TRUE(progress_until(a, [&] { return !a.sent.empty(); }));
  EXPECT_TRUE(progress_until(b, [&] { return !b.received.empty(); }));
}

TEST_F(VerbsProvider, QueuePairsGetTheTrafficClassAndFlowLabelsOfTheirOwn) {
  std::set<std::uint32_t> labels;
  for (int i = 0; i < 8; ++i) {
    const ibv_global_route route = attributes_of(connect(a, b).a).ah_attr.grh;
    EXPECT_EQ(route.traffic_class, 106);
    EXPECT_NE(route.flow_label, 0U);
    labels.insert(route.flow_label);
  }
  EXPECT_GE(labels.size(), 7U);  // They are drawn at random, so two may meet.
}

TEST_F(VerbsProvider, EachRankOfALargeJobFindsAReceiveForItsFirstDatagrams) {
  if (!device::has_ample_locked_memory()) GTEST_SKIP() << "the locked-memory limit is too low";
  constexpr std::size_t kRanks = 500;
  constexpr Qkey kKey{7};
  NicHost root{port, kIpv4.host(3), {}, kRanks};
  const auto to = root.device->create_ud(kKey);
  const auto from = a.device.create_ud(kKey);
  const device::ReceiveRequest receive = root.station.add(Data(8)).receive();
  for (std::size_t i = 0; i < root.device->capabilities().datagram_receives; ++i) {
    ASSERT_TRUE(to->post_receive(receive));
  }
  const device::SendRequest send = a.add(pattern(8)).request(kSend);
  for (std::size_t sent = 0; sent < 2 * kRanks; a.poll(kRealClock.now())) {
    sent += from->post_send({a.path_to(root.station), to->qpn(), kKey}, {&send, 1});
  }
  EXPECT_TRUE(
      progress_until(root.station, [&] { return root.station.received.size() == 2 * kRanks; }));
}

TEST_F(VerbsProvider, LimitsShowInTheCapabilitiesAndBindThePeer) {
  const device::Capabilities full = a.device.capabilities();
  EXPECT_TRUE(full.atomics && full.datagrams);
  EXPECT_GT(full.shared_receives, 0U);
  EXPECT_GT(attributes_of(link.a).max_rd_atomic, 1);

  Settings settings;
  settings.nic_limits = {true, true, true, true, true, true};
  NicHost limited{port, kIpv4.host(3), settings};
  const device::Capabilities less = limited.device->capabilities();
  EXPECT_FALSE(less.atomics || less.datagrams);
  EXPECT_EQ(less.shared_receives, 0U);
  EXPECT_LT(less.max_message, full.max_message);
  EXPECT_THROW((void)limited.device->create_ud(Qkey{1}), Error);
  EXPECT_EQ(attributes_of(connect(a, limited.station).a).max_rd_atomic, 1);
}

class ChangingPort : public testing::Test {
 protected:
  void TearDown() override { run("ip -4 address flush dev spare && ip link set spare up arp off"); }

  static void run(const std::string& command) {
    EXPECT_EQ(std::system(command.c_str()), 0) << command;
  }
  static std::optional<unsigned> index_of(int host) {
    return find_gid(find_port(kSpare).gids, kSpare.host(host), device::RoceVersion::kV2);
  }
  // The kernel changes the GID table a little later.
  static void change_address(const std::string& verb, int host) {
    run("ip address " + verb + ' ' + kSpare.host(host).text() + "/32 dev spare");
    EXPECT_TRUE(eventually([&] { return index_of(host).has_value() == (verb == "add"); }));
  }

  NicHost host{find_port(kSpare), kSpare.host(1)};
  Station& station = host.station;
};

TEST_F(ChangingPort, GidIsFoundAfterItsIndexHasMoved) {
  change_address("add", 1);
  const std::optional<unsigned> old_index = index_of(1);
  const Connection old_link = connect(station, station);
  station.destroy(*old_link.a);
  station.destroy(*old_link.b);

  change_address("delete", 1);
  EXPECT_THAT([&] { connect(station, station); },
              testing::ThrowsMessage<Error>(HasSubstr("no GID for 10.78.4.1")));
  change_address("add", 3);
  change_address("add", 1);
  ASSERT_NE(index_of(1), old_index);

  const Connection link = connect(station, station);
  EXPECT_EQ(attributes_of(link.a).ah_attr.grh.sgid_index, index_of(1));
  const Buffer& target = station.add(Data(8));
  post(link.a, station.add(pattern(8)).request(kWrite, target));
  ASSERT_TRUE(progress_until(station, [&] { return !station.sent.empty(); }));
  EXPECT_EQ(target.data, pattern(8));
}

TEST_F(ChangingPort, PeerThatAnswersOnlyTheSecondArpRequestIsConnected) {
  change_address("add", 1);
  run("ip route add 10.78.4.2 dev spare && ip link set spare arp on");
  const std::jthread answer{[] {
    std::this_thread::sleep_for(1200ms);
    run("ip neighbour replace 10.78.4.2 dev spare lladdr 02:00:00:00:00:02");
  }};
  const device::Path path{kSpare.host(1), {kSpare.host(2), wire::kRocePort}};
  EXPECT_NO_THROW(station.create_rc(1).connect({path, 1024, {Qpn{2}}}));
}

TEST_F(ChangingPort, GoingDownAndUpWakesTheDeviceAndIsReported) {
  const std::vector<std::string>& lines = host.log.lines;
  run("ip link set spare down");
  ASSERT_TRUE(progress_until(station, [&] { return !lines.empty(); }));
  run("ip link set spare up");
  ASSERT_TRUE(progress_until(station, [&] { return lines.size() >= 2; }));
  const std::string port = "rxe_spare port 1 on " + host_name();
  EXPECT_THAT(lines,
              ElementsAre(HasSubstr(port + " has gone down"), HasSubstr(port + " is up again")));
  EXPECT_EQ(host.counters.nic_events.value(), 2U);
}

TEST_F(ChangingPort, IsListedWithItsProblemWhileItIsDown) {
  EXPECT_EQ(find_port(kSpare).problem, "");
  run("ip link set spare down");
  EXPECT_THAT(find_port(kSpare).problem, HasSubstr("the port is down"));
}

}  // namespace
}  // namespace roceway::test
