// What the fabric makes of a host: its rails, its ports and its prober.
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <thread>

#include "base/os/descriptor.h"
#include "fabric/rail_selection.h"
#include "fabric/system_host.h"
#include "test/sim/support.h"

namespace roceway::fabric {
namespace {

using sim::error_of;
using sim::mentions;

Rail rail(const char* interface, const char* address, unsigned prefix, std::uint32_t mtu) {
  return {interface, IpAddress::parse(address).value(), prefix, mtu};
}

std::vector<Rail> typical_rails() {
  return {rail("lo", "127.0.0.1", 8, 4096), rail("eno1", "192.168.1.5", 24, 1024),
          rail("ens2f0", "fd00:1::5", 64, 4096), rail("ens2f0", "10.1.0.5", 16, 4096),
          rail("enP3s0", "10.2.0.5", 16, 4096)};
}

std::string chosen(const std::vector<std::string>& wanted,
                   const std::vector<Rail>& all = typical_rails()) {
  std::string text;
  for (const Rail& one : select_rails(all, wanted)) {
    text += (text.empty() ? "" : " ") + one.address.text();
  }
  return text;
}

TEST(SelectRails, PutsTheLargestMtuFirstAndThenIpv4) {
  EXPECT_EQ(chosen({}), "10.1.0.5 10.2.0.5 fd00:1::5 192.168.1.5");
}

TEST(SelectRails, TakesEveryAddressOfANamedInterface) {
  EXPECT_EQ(chosen({"ens2f0"}), "10.1.0.5 fd00:1::5");
}

TEST(SelectRails, TakesPatternsSubnetsAndAddresses) {
  EXPECT_EQ(chosen({"en[oP]*"}), "10.2.0.5 192.168.1.5");
  EXPECT_EQ(chosen({"10.0.0.0/14"}), "10.1.0.5 10.2.0.5");
  EXPECT_EQ(chosen({"10.0.0.0/15"}), "10.1.0.5");
  EXPECT_EQ(chosen({"fd00::/16", "192.168.1.5"}), "fd00:1::5 192.168.1.5");
}

TEST(SelectRails, TakesARailOnceThatSeveralEntriesName) {
  EXPECT_EQ(chosen({"eno1", "eno*", "192.168.0.0/16"}), "192.168.1.5");
}

TEST(SelectRails, IgnoresLetterCase) {
  EXPECT_EQ(chosen({"enp3s0", "ENO1"}), "10.2.0.5 192.168.1.5");
}

TEST(SelectRails, TakesLoopbackOnlyByNameOrAsALastResort) {
  EXPECT_EQ(chosen({"lo"}), "127.0.0.1");
  EXPECT_EQ(chosen({}, {typical_rails()[0]}), "127.0.0.1");
  EXPECT_EQ(chosen({}, {typical_rails()[0], typical_rails()[1]}), "192.168.1.5");
}

TEST(SelectRails, RefusesAListThatMatchesNothingAndListsWhatThereIs) {
  for (const char* entry : {"eth9", "ib*", "10.9.0.0/16"}) {
    EXPECT_TRUE(mentions(error_of([&] { chosen({entry}); }),
                         {"ROCEWAY_RAILS", entry, "eno1 (192.168.1.5/24)"}));
    EXPECT_EQ(describe_missing_rails(typical_rails(), std::vector<std::string>{entry}), "");
  }
}

TEST(SelectRails, OnlyWarnsOfAMissingRailWhileAnotherWorks) {
  const std::vector<std::string> wanted{"eth9", "eno1", "10.9.0.0/16", "!tun0"};
  EXPECT_EQ(chosen(wanted), "192.168.1.5");
  EXPECT_TRUE(mentions(describe_missing_rails(typical_rails(), wanted),
                       {R"(has "eth9" and "10.9.0.0/16", which match nothing)"}));
}

TEST(SelectRails, SaysNothingOfAnExclusionThatMatchesNothing) {
  const std::vector<std::string> wanted{"^docker*", "tun0", "ens*"};
  EXPECT_EQ(chosen(wanted), "10.2.0.5 192.168.1.5");
  EXPECT_EQ(describe_missing_rails(typical_rails(), wanted), "");
}

TEST(SelectRails, RefusesAHostWithNoInterface) {
  EXPECT_TRUE(mentions(error_of([] { chosen({}, {}); }), {"no interface"}));
}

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
