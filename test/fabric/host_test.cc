// A real host's ports and its liveness prober, on loopback.
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <thread>

#include "base/os/descriptor.h"
#include "fabric/system_host.h"
#include "test/sim/support.h"

namespace roceway::fabric {
namespace {

using sim::error_of;
using sim::mentions;

class LoopbackPort : public testing::Test {
 protected:
  static constexpr std::uint32_t kIdentity = 0x1234'5678;

  static Settings loopback_settings() {
    Settings loopback;
    loopback.rails = {"lo"};
    return loopback;
  }
  std::unique_ptr<LivenessProbe> ask(std::uint32_t identity,
                                     Question question = Question::kProcess) {
    const IpAddress& ip = host.rails().front().address;
    return asker.prober->ask(question, {ip, {ip, number}}, identity);
  }
  static Presence next_after(LivenessProbe& probe, Presence before) {
    for (int i = 0; i < 10'000 && probe.poll() == before; ++i) std::this_thread::sleep_for(1ms);
    return probe.poll();
  }

  Settings settings = loopback_settings();
  Counters counters;
  SystemHost host{settings};
  Port asker = host.open_port(1, counters);
  Port peer = host.open_port(kIdentity, counters);
  std::uint16_t number = peer.socket->port();
};

TEST_F(LoopbackPort, APeerIsStoppedUntilItServesAndThenRunning) {
  const auto probe = ask(kIdentity);
  ASSERT_EQ(next_after(*probe, Presence::kAsking), Presence::kStopped);
  peer.prober->serve();
  EXPECT_EQ(next_after(*probe, Presence::kStopped), Presence::kRunning);
}

TEST_F(LoopbackPort, AQuestionWakesThePeersKeeper) {
  Wakeups wakeups;
  peer.prober->add_wakeups(wakeups);
  EXPECT_EQ(poll(wakeups.descriptors.data(), wakeups.descriptors.size(), 0), 0);
  const auto probe = ask(kIdentity);
  EXPECT_EQ(poll(wakeups.descriptors.data(), wakeups.descriptors.size(), 10'000), 1);
}

TEST_F(LoopbackPort, AClosedTcpPortIsRefusedAndAClosedUdpPortIsGone) {
  peer.prober.reset();  // The UDP socket stays, so that no other test takes the number.
  EXPECT_EQ(next_after(*ask(kIdentity), Presence::kAsking), Presence::kRefused);
  const auto udp_port = ask(kIdentity, Question::kUdpPort);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(udp_port->poll(), Presence::kAsking);
  peer.socket.reset();
  EXPECT_EQ(next_after(*udp_port, Presence::kAsking), Presence::kGone);
}

TEST_F(LoopbackPort, AQuestionIsAskedThoughNoDescriptorIsFree) {
  // UBSan needs a pipe when it first checks an object's type.
  ASSERT_TRUE(ask(kIdentity) && host.source_for(host.rails().front().address));
  rlimit limit{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &limit), 0);
  const rlimit low{256, limit.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &low), 0);
  std::vector<Descriptor> all;
  while (all.emplace_back(dup(STDERR_FILENO))) {
  }
  const auto first = ask(kIdentity);
  const auto second = ask(kIdentity);
  const auto source = host.source_for(host.rails().front().address);
  all.clear();
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
  EXPECT_EQ(next_after(*first, Presence::kAsking), Presence::kStopped);
  EXPECT_EQ(second->poll(), Presence::kUnasked);
  EXPECT_TRUE(source.has_value());
}

TEST_F(LoopbackPort, QuestionsToTheListenerDoNotWaitForTheProcess) {
  for (int i = 0; i < 20; ++i) {
    const auto probe = ask(kIdentity, Question::kListener);
    ASSERT_EQ(next_after(*probe, Presence::kAsking), Presence::kListening);
  }
  Wakeups wakeups;
  peer.prober->add_wakeups(wakeups);
  EXPECT_EQ(poll(wakeups.descriptors.data(), wakeups.descriptors.size(), 0), 0);
}

TEST_F(LoopbackPort, AStoppedPeerThatEndsIsStoppedNoLonger) {
  const auto probe = ask(kIdentity);
  ASSERT_EQ(next_after(*probe, Presence::kAsking), Presence::kStopped);
  peer.prober.reset();
  EXPECT_EQ(next_after(*probe, Presence::kStopped), Presence::kUnreachable);
}

TEST_F(LoopbackPort, APeerWhosePortAnotherProcessHasIsGone) {
  const auto probe = ask(kIdentity + 1);
  ASSERT_EQ(next_after(*probe, Presence::kAsking), Presence::kStopped);
  peer.prober->serve();
  EXPECT_EQ(next_after(*probe, Presence::kStopped), Presence::kGone);
}

TEST_F(LoopbackPort, ARangeThatIsUsedUpIsRefusedWithTheSettingToChange) {
  settings.ports = {number, number};
  const auto open = [&] { static_cast<void>(host.open_port(2, counters)); };
  EXPECT_TRUE(mentions(error_of(open), {std::to_string(number), host.name(), "ROCEWAY_PORTS"}));
  peer.socket.reset();
  EXPECT_TRUE(mentions(error_of(open), {"in use"})) << "TCP alone takes a port too";
}

}  // namespace
}  // namespace roceway::fabric
