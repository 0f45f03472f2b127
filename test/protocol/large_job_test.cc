// One rank among very many that all send at once. The variable RANKS asks for a larger job.
#include "test/protocol/large_job.h"

#include <gtest/gtest.h>

#include "test/endpoint/node.h"
#include "test/sim/heap.h"

namespace roceway::protocol {
namespace {

constexpr std::size_t kMessage = 16'000;

std::uint32_t most_ranks() {
  const char* const asked = std::getenv("RANKS");
  return asked != nullptr ? static_cast<std::uint32_t>(std::strtoul(asked, nullptr, 10)) : 300;
}

double milliseconds(Duration time) {
  return std::chrono::duration<double, std::milli>{time}.count();
}

// Rank 0's part of an all-to-all, in which it gets `bytes` from each rank and sends 8 to each.
Duration exchange(LargeJob& job, std::size_t bytes) {
  for (std::uint32_t rank = 1; rank < job.size(); ++rank) job.receive(0, rank, bytes);
  for (std::uint32_t rank = 1; rank < job.size(); ++rank) {
    job.receive(rank, 0, 8);
    job.send(rank, 0, bytes);
    job.send(0, rank, 8);
  }
  return job.finish();
}

// Rank 0 takes the messages one by one, from any source.
Duration incast(LargeJob& job) {
  constexpr std::uint32_t kEach = 4;
  for (std::uint32_t rank = 1; rank < job.size(); ++rank) {
    for (std::uint32_t i = 0; i < kEach; ++i) job.send(rank, 0, kMessage);
  }
  LargeJob::Process& hub = job[0];
  std::uint64_t posted = hub.received;
  const std::uint64_t end = posted + std::uint64_t{kEach} * (job.size() - 1);
  hub.program = [&] {
    for (; posted == hub.received && posted < end; ++posted) job.receive(0, {}, kMessage);
  };
  hub.program();
  const Duration time = job.finish();
  hub.program = nullptr;
  EXPECT_EQ(hub.received, end);
  return time;
}

// The parameter says whether the hosts have NICs.
class ManyRanks : public testing::TestWithParam<bool> {
 protected:
  // What one pattern has cost rank 0.
  struct Cost {
    Duration time{};
    double packets_per_peer = 0;
  };
  struct Costs {
    std::map<std::string, Cost> of;
    std::size_t memory = 0;  // Rank 0's memory, less the peak of its unexpected messages.
  };

  // A job of fewer than 10,000 ranks gets that much less of the resources that its ranks compete
  // for.
  [[nodiscard]] static LargeJobOptions options(std::uint32_t ranks) {
    Settings settings;
    const std::uint32_t scale = std::min(most_ranks(), 10'000U);
    settings.eager_memory = settings.eager_memory / 10'000 * scale;
    settings.rc_peers = kUsualRcPeers * scale / 10'000;
    return {.ranks = ranks,
            .ranks_per_host = most_ranks() >= 1000 ? 100U : 10U,
            .settings = settings,
            .nics = GetParam()};
  }

  static Costs measure(const LargeJobOptions& job_options, const std::string& label) {
    const std::uint32_t ranks = job_options.ranks;
    LargeJob job{job_options};
    const LargeJob::Process& hub = job[0];
    const auto record = [&](const std::string& name, double value) {
      RecordProperty(name + "_at_" + std::to_string(ranks) + label, std::to_string(value));
    };
    Costs costs;
    const auto run = [&](const std::string& name, const auto& pattern) {
      const std::uint64_t packets = hub.packets_sent;
      const Duration processor_time = hub.processor_time;
      const Duration time = pattern();
      const Cost cost{time, static_cast<double>(hub.packets_sent - packets) / (ranks - 1)};
      costs.of[name] = cost;
      record(name + "_ms", milliseconds(time));
      record(name + "_packets_per_peer", cost.packets_per_peer);
      record(name + "_processor_ms", milliseconds(hub.processor_time - processor_time));
    };
    run("contact", [&] { return exchange(job, 8); });
    run("gather", [&] { return exchange(job, kMessage); });
    run("incast", [&] { return incast(job); });
    std::vector<std::string> warnings;
    for (std::uint32_t rank = 0; rank < ranks; rank += job_options.ranks_per_host) {
      std::ranges::copy(job[rank].host.log.lines, std::back_inserter(warnings));
    }
    EXPECT_TRUE(warnings.empty()) << warnings.size() << ", such as " << warnings.front();
    EXPECT_EQ(hub.counters.nic_connections.value() != 0, GetParam());
    // Pools keep their greatest size, and this wakes every connection, so it is the peak.
    for (std::uint32_t rank = 1; rank < ranks; ++rank) job.send(0, rank, 8);
    const std::size_t unexpected = hub.counters.unexpected_bytes_peak.value();
    EXPECT_LE(unexpected, hub.host.settings.eager_memory);
    costs.memory = std::max(job.kill(0), unexpected) - unexpected;
    record("unexpected_mib", static_cast<double>(unexpected) / (1 << 20));
    record("other_mib", static_cast<double>(costs.memory) / (1 << 20));
    return costs;
  }

  // Rank 0 meets all ranks and waits for them, until `harm` has ended the job. Returns the message.
  template <typename Harm>
  static std::string wait_in_vain(Harm harm) {
    LargeJob job{options(most_ranks())};
    exchange(job, 8);
    for (std::uint32_t rank = 1; rank < job.size(); ++rank) job.receive(0, rank, 8);
    harm(job);
    const Instant start = job.net.now();
    EXPECT_TRUE(job.net.run_until([&] { return !job[0].fatal.empty(); }, 30s));
    RecordProperty("ms", std::to_string(milliseconds(job.net.now() - start)));
    return job[0].fatal.empty() ? "" : job[0].fatal.front();
  }
};

INSTANTIATE_TEST_SUITE_P(LargeJob, ManyRanks, testing::Bool(),
                         [](const auto& instance) { return instance.param ? "Nic" : "Engine"; });

TEST_P(ManyRanks, CostOneOfThemBoundedMemoryAndNoMoreThanInProportion) {
  // A message that finds no eager credit takes more steps than one that does. So the times are of
  // jobs with the same eager memory for each peer, and the figures with the same in all are
  // recorded.
  LargeJobOptions tenth = options(most_ranks() / 10);
  measure(tenth, "");
  tenth.settings.eager_memory /= 10;
  const Costs few = measure(tenth, "_with_a_tenth");
  const Costs many = measure(options(most_ranks()), "");
  for (const auto& [pattern, cost] : many.of) {
    // Which ranks pause just when they are needed is a matter of chance, and few may all be lucky.
    EXPECT_LE(cost.time, 15 * std::max<Duration>(few.of.at(pattern).time, 200ms)) << pattern;
  }
  // In a larger job more senders wait so long that their connections start afresh. At worst each
  // message needs its own request for data, and the acknowledgements of a first credit. A NIC's
  // packets are smaller and its paths are proven for each peer.
  const double most_for_a_message = GetParam() ? 36 : 12;
  EXPECT_LE(many.of.at("contact").packets_per_peer, 1.5 * few.of.at("contact").packets_per_peer);
  EXPECT_LE(many.of.at("gather").packets_per_peer, most_for_a_message + 4);
  EXPECT_LE(many.of.at("incast").packets_per_peer, 3 * most_for_a_message);
  if (sim::can_count_memory()) {
    EXPECT_LE(many.memory, std::size_t{64} << 20);
  }
}

TEST_P(ManyRanks, FinishAnAllToAllThoughEachStopsNowAndThen) {
  LargeJob job{options(std::min(most_ranks() / 8, 300U))};
  for (const std::size_t bytes : {8, 3000}) {
    for (std::uint32_t step = 1; step < job.size(); ++step) {
      for (std::uint32_t rank = 0; rank < job.size(); ++rank) {
        job.receive(rank, (rank + job.size() - step) % job.size(), bytes);
        job.send(rank, (rank + step) % job.size(), bytes);
      }
    }
    RecordProperty("ms_for_" + std::to_string(bytes), std::to_string(milliseconds(job.finish(5s))));
  }
  std::uint64_t packets = 0;
  for (std::uint32_t rank = 0; rank < job.size(); ++rank) packets += job[rank].packets_sent;
  const double per_pair = static_cast<double>(packets) / job.size() / (job.size() - 1);
  RecordProperty("packets_per_pair", std::to_string(per_pair));
  EXPECT_LE(per_pair, GetParam() ? 20 : 12);
}

TEST_P(ManyRanks, FailOverAsFastAsTwo) {
  const auto pause = [](LargeJobOptions two_rails, bool over_rc) {
    two_rails.rails = 2;
    two_rails.pauses = false;
    LargeJob job{two_rails};
    exchange(job, 8);
    for (int i = 0; over_rc && i < 20; ++i) {
      job.receive(0, 1, kMessage);
      job.send(1, 0, kMessage);
      job.finish();
    }
    job.net.run_for(200ms);
    // The first exchange after a pause may still repair the losses of the first contact.
    exchange(job, 8);
    job.net.run_for(200ms);
    const Duration usual = exchange(job, 8);
    RecordProperty("usual_ms_at_" + std::to_string(job.size()),
                   std::to_string(milliseconds(usual)));
    job.net.run_for(200ms);
    EXPECT_EQ(job[0].counters.rc_connections.value() != 0, over_rc);
    job.is_lost = [](const sim::Frame& frame) { return endpoint::rail_of(frame) == 0; };
    const Duration longer = exchange(job, 8) - usual;
    RecordProperty((over_rc ? "rc_ms_at_" : "ms_at_") + std::to_string(job.size()),
                   std::to_string(milliseconds(longer)));
    return longer;
  };
  for (const bool over_rc : {false, true}) {
    SCOPED_TRACE(over_rc ? "one peer is on RC" : "all are on UD");
    const Duration of_two = pause({.nics = GetParam()}, over_rc);
    EXPECT_GT(of_two, 50ms) << "the rail that was cut was not in use";
    // One connection to each host finds the fault, and the others act on it at their next tick.
    EXPECT_LE(pause(options(most_ranks()), over_rc),
              of_two + 3 * endpoint::SilenceClassifier::kTick / 2);
  }
}

TEST_P(ManyRanks, NameOneThatHasDiedWithin30Seconds) {
  const std::uint32_t last = most_ranks() - 1;
  const std::string text = wait_in_vain([&](LargeJob& job) { job.kill(last); });
  EXPECT_TRUE(sim::mentions(text, {"rank 0 and rank " + std::to_string(last) + ':'}));
}

TEST_P(ManyRanks, NameAHostWhoseLinkHasDiedWithin30Seconds) {
  std::string name;
  const std::string text = wait_in_vain([&](LargeJob& job) {
    sim::Host& host = job[job.size() - 1].host;
    host.state = sim::Host::State::kCutOff;
    name = host.name();
  });
  EXPECT_TRUE(sim::mentions(text, {"h1 has lost " + name + ':'}));
}

}  // namespace
}  // namespace roceway::protocol
