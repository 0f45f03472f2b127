// What the libibverbs provider does about the ways of real NICs, each played by a stand-in.
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/os/pages.h"
#include "device/verbs/nic.h"
#include "device/verbs/rc_queue_pair.h"
#include "test/device/posting.h"
#include "test/device/real_time.h"
#include "test/device/verbs/links.h"
#include "test/device/verbs/stand_in/nic.h"

namespace roceway::test {
namespace {

using device::Access;
using stand_in::Profile;
using stand_in::profile_named;
using enum device::CompletionStatus;
using enum device::WorkKind;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Qkey kDatagramKey{7};

// Two hosts whose NICs have one profile.
class StandIn : public testing::Test {
 protected:
  void open(const Profile& profile) {
    static const device::NicPort port = find_port(kIpv4);
    choice_.emplace(profile);
    for (const int host : {1, 3}) hosts.emplace_back(port, kIpv4.host(host));
  }
  Station& a() { return hosts.at(0).station; }
  Station& b() { return hosts.at(1).station; }
  stand_in::Nic& nic(std::size_t host) {
    return *stand_in::nic_of(static_cast<verbs::Nic&>(*hosts.at(host).nic).context());
  }

  bool await(const std::vector<device::Completion>& completions, std::size_t count) {
    return poll_until(
        a(), b(), [&] { return completions.size() >= count; }, 5s);
  }
  // Returns whether a message of `size` bytes got through.
  bool carries(const Connection& link, std::size_t size = 8) {
    b().received.clear();
    post_receive(b(), size);
    post(link.a, a().add(pattern(size)).request(kSend));
    return await(b().received, 1) && b().received[0].status == kOk &&
           message_of(b().received[0]) == pattern(size);
  }
  // Returns the status of the send.
  device::CompletionStatus send_datagram(device::UdQueuePair& from,
                                         const device::DatagramTarget& target) {
    a().sent.clear();
    const device::SendRequest request = a().add(pattern(20)).request(kSend);
    EXPECT_EQ(from.post_send(target, {&request, 1}), 1U);
    return await(a().sent, 1) ? a().sent[0].status : kDeviceError;
  }
  std::unique_ptr<device::UdQueuePair> listen(std::size_t datagrams) {
    auto to = b().device.create_ud(kDatagramKey);
    for (std::size_t i = 0; i < datagrams; ++i) {
      EXPECT_TRUE(to->post_receive(b().add(Data(64)).receive()));
    }
    return to;
  }
  // The receiver's queue pair is aborted and destroyed while a message holds one of its buffers.
  void tear_down_within_a_message() {
    const Connection link = connect(a(), b());
    a().sent.clear();
    post(link.a, a().add(pattern(8)).request(kSend));
    link.a->request_ack();
    // The sends of other queue pairs may complete meanwhile.
    const auto has_arrived = [&] {
      return std::ranges::any_of(a().sent, [&](const device::Completion& sent) {
        return sent.qpn == link.a->info().qpn && sent.status == kOk;
      });
    };
    EXPECT_TRUE(poll_until(a(), a(), has_arrived, 5s));
    link.b->abort();
    b().destroy(*link.b);
    a().destroy(*link.a);
  }
  // Returns whether the receiver had buffers for that many messages.
  bool has_buffers(const Connection& link, std::size_t count) {
    b().received.clear();
    for (std::size_t i = 0; i < count; ++i) post(link.a, a().add(pattern(8)).request(kSend));
    return await(b().received, count);
  }

  std::deque<NicHost> hosts;

 private:
  std::optional<stand_in::Choice> choice_;
};

TEST_F(StandIn, FurtherPeersBringNoQueryOfTheDevice) {
  open(profile_named("mlx5"));
  const auto from = a().device.create_ud(kDatagramKey);
  const auto to = listen(0);
  connect(a(), b());
  const unsigned before = nic(0).tally.queries;
  for (device::Path path = a().path_to(b()); path.flow < 8; ++path.flow) {
    connect(a(), b());
    EXPECT_THAT(hosts[0].nic->describe(a().ip, device::RoceVersion::kV2), HasSubstr(", GID "));
    EXPECT_EQ(send_datagram(*from, {path, to->qpn(), kDatagramKey}), kOk);
  }
  EXPECT_EQ(nic(0).tally.queries, before);
}

TEST_F(StandIn, OrderIsRelaxedOnlyForMemoryThatPeersCannotWrite) {
  open(profile_named("mlx5"));
  const auto is_relaxed = [&](Access access) {
    EXPECT_TRUE(a().add(Data(8), access).region);
    return (nic(0).tally.last_access & IBV_ACCESS_RELAXED_ORDERING) != 0;
  };
  EXPECT_TRUE(is_relaxed(Access::kLocalWrite));
  EXPECT_TRUE(is_relaxed(Access::kRemoteRead));
  EXPECT_FALSE(is_relaxed(Access::kRemoteWrite));
  EXPECT_FALSE(is_relaxed(Access::kRemoteAtomic));
}

TEST_F(StandIn, QueuesAreMadeInAThreadDomain) {
  open(profile_named("mlx5"));
  const auto datagrams = a().device.create_ud(kDatagramKey);
  EXPECT_TRUE(carries(connect(a(), b())));
  EXPECT_EQ(nic(0).tally.queues_outside_a_thread_domain, 0U);
}

TEST_F(StandIn, SendQueueIsMadeForOnlyTheRequestsThatItGets) {
  open(profile_named("mlx5"));
  EXPECT_TRUE(carries(connect(a(), b())));
  EXPECT_EQ(nic(0).tally.extended_queue_pairs, 1U);
}

TEST_F(StandIn, SendsGoInlineOnlyAsFarAsWasGranted) {
  open(profile_named("hns"));
  const Connection link = connect(a(), b());
  for (const std::size_t size : {32, 33, 192}) ASSERT_TRUE(carries(link, size)) << size;
}

TEST_F(StandIn, SmallDatagramGoesInline) {
  open(profile_named("irdma"));
  const auto to = listen(1);
  const auto from = a().device.create_ud(kDatagramKey);
  EXPECT_EQ(send_datagram(*from, {a().path_to(b()), to->qpn(), kDatagramKey}), kOk);
  ASSERT_TRUE(await(b().received, 1));
  EXPECT_EQ(message_of(b().received[0]), pattern(20));
  EXPECT_EQ(nic(0).tally.inline_datagrams, 1U);
}

TEST_F(StandIn, SourceOfADatagramSurvivesBroadcomsMask) {
  open(profile_named("bnxt_re_beside_mlx5"));
  const auto to = listen(1);
  const auto from = a().device.create_ud(kDatagramKey);
  ASSERT_GT(static_cast<std::uint32_t>(from->qpn()), 0xffffU);
  EXPECT_EQ(send_datagram(*from, {a().path_to(b()), to->qpn(), kDatagramKey}), kOk);
  ASSERT_TRUE(await(b().received, 1));
  EXPECT_EQ(b().received[0].source, from->qpn());
  EXPECT_FALSE(b().received[0].immediate);
}

TEST_F(StandIn, TeardownWaitsForTheLastReceive) {
  open(profile_named("mlx5"));
  constexpr std::size_t kRounds = 10;
  for (std::size_t i = 0; i < kRounds; ++i) post_receive(b(), 8);
  for (std::size_t i = 0; i < kRounds; ++i) tear_down_within_a_message();
  EXPECT_TRUE(await(b().received, kRounds));
}

TEST_F(StandIn, LostReceivesComeBackOnceNoQueuePairIsLeft) {
  open(profile_named("bnxt_re"));
  for (int i = 0; i < 4; ++i) post_receive(b(), 8);
  for (int i = 0; i < 3; ++i) tear_down_within_a_message();
  EXPECT_TRUE(has_buffers(connect(a(), b()), 4));
}

TEST_F(StandIn, LastingQueuePairIsFailedOnlyOnceHalfOfTheReceivesAreLost) {
  open(profile_named("bnxt_re"));
  const Connection lasting = connect(a(), b());
  for (int i = 0; i < 6; ++i) post_receive(b(), 8);
  Instant later = kRealClock.now();
  // No audit may come by the real clock, while carries() has a seventh receive posted.
  b().poll(later += 1min);
  const auto carry_on = [&] {
    for (int round = 0; round < 4 && b().failures.empty(); ++round) {
      ASSERT_TRUE(carries(lasting));
      b().poll(later += 1min);
    }
  };
  for (int i = 0; i < 2; ++i) tear_down_within_a_message();
  carry_on();
  EXPECT_TRUE(b().failures.empty());

  tear_down_within_a_message();
  carry_on();
  ASSERT_EQ(outcomes(b().failures), CompletionStatuses{kFlushed});
  const Connection successor = connect(a(), b());
  b().destroy(*lasting.b);
  EXPECT_TRUE(has_buffers(successor, 6));
}

TEST_F(StandIn, SendsInFlightLeaveRoomForNewQueuePairsWithoutAResize) {
  open({.resizes = false, .fault = stand_in::Fault::kDrops});
  nic(0).strike();
  const std::vector chain(256, a().add(pattern(8)).request(kSend));
  std::size_t taken = 0;
  for (int peer = 0; peer < 20; ++peer) {
    taken = connect(a(), b()).a->post_send(chain);
    EXPECT_GE(taken, 1U);
  }
  EXPECT_LT(taken, chain.size());  // So the sends have all that they can get.
  for (std::size_t peer = 0; peer < kUsualRcPeers; ++peer) a().create_rc(1);
}

TEST_F(StandIn, NicThatTellsNoLargestMessageGetsAUsableOne) {
  open(profile_named("mana"));
  EXPECT_EQ(hosts[0].nic->capabilities().max_message, std::size_t{1} << 20);
}

TEST_F(StandIn, DeadNicFailsItsQueuePairsOnceAndLetsTheKeeperSleep) {
  open(profile_named("dying"));
  const Connection link = connect(a(), b());
  nic(0).strike();
  ASSERT_TRUE(await(a().failures, 1));
  EXPECT_EQ(outcomes(a().failures), CompletionStatuses{kDeviceError});
  EXPECT_EQ(a().failures[0].qpn, link.a->info().qpn);
  EXPECT_THAT(hosts[0].log.lines, ElementsAre(HasSubstr("has failed")));
  Wakeups wakeups;
  a().device.add_wakeups(wakeups);
  EXPECT_EQ(wakeups.deadline, kNever);
  EXPECT_EQ(poll(wakeups.descriptors.data(), wakeups.descriptors.size(), 10), 0);
}

TEST_F(StandIn, DeadNicRefusesNothingThatOtherNicsNeedAndCarriesNothing) {
  open(profile_named("dying"));
  nic(0).strike();
  EXPECT_TRUE(a().add(Data(8)).region);
  const auto from = a().device.create_ud(kDatagramKey);
  EXPECT_TRUE(from->post_receive(a().add(Data(8)).receive()));
  EXPECT_EQ(send_datagram(*from, {a().path_to(b()), Qpn{2}, kDatagramKey}), kRetryExceeded);
  EXPECT_NE(a().create_rc(1).info().qpn, from->qpn());
  EXPECT_THROW(connect(a(), b()), Error);
}

TEST_F(StandIn, ErrorEventFailsItsQueuePairAlone) {
  open(profile_named("erring"));
  const Connection spared = connect(a(), b());
  for (const auto& [event, status] : {std::pair{IBV_EVENT_QP_ACCESS_ERR, kRemoteAccess},
                                      std::pair{IBV_EVENT_QP_REQ_ERR, kInvalidRequest},
                                      std::pair{IBV_EVENT_QP_FATAL, kDeviceError}}) {
    a().failures.clear();
    auto& hit = static_cast<verbs::RcQueuePair&>(*connect(a(), b()).a);
    nic(0).events.raise(event, hit.handle(), kRealClock.now());
    ASSERT_TRUE(await(a().failures, 1));
    EXPECT_EQ(outcomes(a().failures), CompletionStatuses{status});
    EXPECT_EQ(a().failures[0].qpn, hit.info().qpn);
  }
  EXPECT_TRUE(carries(spared));
}

TEST_F(StandIn, NicThatDropsEverythingExceedsItsRetries) {
  open(profile_named("dropping"));
  const Connection link = connect(a(), b(), {.timeout = 200ms});
  nic(0).strike();
  const Buffer& target = b().add(Data(8));
  for (int i = 0; i < 2; ++i) post(link.a, a().add(pattern(8)).request(kWrite, target));
  ASSERT_TRUE(await(a().sent, 2));
  EXPECT_EQ(outcomes(a().sent), (CompletionStatuses{kRetryExceeded, kFlushed}));
  EXPECT_EQ(target.data, Data(8));
}

TEST_F(StandIn, RefusedSharedQueueLeavesEachQueuePairItsOwnReceives) {
  open(profile_named("stingy"));
  EXPECT_EQ(hosts[1].nic->capabilities().shared_receives, 0U);
  EXPECT_TRUE(carries(connect(a(), b())));
}

TEST_F(StandIn, RefusedCompletionQueueShowsWhenTheNicIsOpened) {
  open({});
  const stand_in::Choice quota{{.largest_completion_queue = 16}};
  NicHost& host = hosts[0];
  const device::NicOptions options{host.settings, host.counters, host.log, host.random};
  EXPECT_THAT([&] { return device::open_nic(find_port(kIpv4), options); },
              testing::ThrowsMessage<Error>(HasSubstr("cannot make a completion queue")));
}

TEST_F(StandIn, UnusedAddressHandlesMakeRoomForNewOnes) {
  open({.address_handles = 4});
  const auto to = listen(device::kFlows);
  const auto from = a().device.create_ud(kDatagramKey);
  for (device::Path path = a().path_to(b()); path.flow < device::kFlows; ++path.flow) {
    ASSERT_EQ(send_datagram(*from, {path, to->qpn(), kDatagramKey}), kOk);
  }
  EXPECT_TRUE(await(b().received, device::kFlows));
}

TEST_F(StandIn, AddressThatDoesNotResolveIsNotAwaitedForEachDatagram) {
  open({});
  const auto from = a().device.create_ud(kDatagramKey);
  const device::Path nowhere{a().ip, {kIpv4.host(9), wire::kRocePort}};
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(send_datagram(*from, {nowhere, Qpn{2}, kDatagramKey}), kRetryExceeded);
  }
  EXPECT_EQ(nic(0).tally.address_handles_tried, 1U);
}

TEST_F(StandIn, GidOfAnotherContainerWithOurAddressIsPassedOver) {
  open({.foreign_gids = true});
  EXPECT_TRUE(carries(connect(a(), b())));
}

TEST_F(StandIn, GidsAreReadOneByOneWhereTheTableFails) {
  open({.gid_table_fails = true});
  EXPECT_TRUE(carries(connect(a(), b())));
}

TEST_F(StandIn, NicIsUsedThoughForkCannotBeMadeSafeAndAForkIsWarnedOf) {
  open({.forking = stand_in::Forking::kTooLate});
  EXPECT_TRUE(carries(connect(a(), b())));
  testing::internal::CaptureStderr();
  const pid_t child = fork();
  if (child == 0) _exit(0);
  waitpid(child, nullptr, 0);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("RDMAV_FORK_SAFE=1"));
}

TEST_F(StandIn, PartOfAHugePageIsRegisteredWherePagesAreHiddenFromChildren) {
  open({.forking = stand_in::Forking::kHidesPages});
  std::ofstream{"/proc/sys/vm/nr_hugepages"} << 1;
  void* const page = mmap(nullptr, kHugePage, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
  if (page == MAP_FAILED) GTEST_SKIP() << "the guest has no huge page to give";
  const MutableBytes part{static_cast<std::byte*>(page) + 10'000, 50'000};
  copy_bytes(part.data(), pattern(part.size()));
  EXPECT_FALSE(hosts[1].nic->register_memory(part, Access::kRemoteWrite));
  const auto region = hosts[1].nic->register_memory(part, Access::kRemoteRead);
  ASSERT_TRUE(region);
  Buffer& copy = a().add(Data(part.size()));
  device::SendRequest read = copy.request(kRead);
  read.rkey = region->rkey;
  read.remote_address = address_of(part.data());
  post(connect(a(), b()).a, read);
  EXPECT_TRUE(await(a().sent, 1));
  EXPECT_EQ(copy.data, pattern(part.size()));
  hosts[1].nic->deregister(*region);
  munmap(page, kHugePage);
}

}  // namespace
}  // namespace roceway::test
