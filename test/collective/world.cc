#include "test/collective/world.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <list>
#include <map>

#include "collective/pieces.h"

namespace roceway::collective {
namespace {

struct End {
  int rank;
  Cursor::Transfer transfer;
  std::size_t rounds;
};

struct Running {
  Cursor cursor;
  std::vector<std::byte> scratch;
  std::map<Tick, std::size_t>
      rounds;  // For each tick, the longest chain that has ended in a receive of that tick.
  std::size_t sent = 0;

  [[nodiscard]] std::size_t rounds_before(Tick tick) const {
    std::size_t most = 0;
    for (const auto& [at, count] : rounds) most = at < tick ? std::max(most, count) : most;
    return most;
  }
};

bool stays_inside(const World::Rank& rank) {
  const std::array sizes{(rank.in_place ? rank.output : rank.input).size() * kWord,
                         rank.output.size() * kWord, rank.schedule.scratch_size()};
  const auto holds = [&](Place place, std::size_t size) {
    return place.offset >= 0 &&
           place.offset + size <= sizes.at(static_cast<std::size_t>(place.area));
  };
  return std::ranges::all_of(rank.schedule.steps(), [&](const Step& step) {
    return (step.kind == Step::Kind::kSend ||
            (step.to.area != Area::kInput && holds(step.to, step.bytes()))) &&
           (step.kind == Step::Kind::kReceive || holds(step.from, step.extent()));
  });
}

std::byte* bytes_of(Words& words) { return reinterpret_cast<std::byte*>(words.data()); }

}  // namespace

void World::run(Kernel kernel, const std::function<void(Member, Rank&)>& describe) {
  std::vector<Running> running(ranks.size());
  // By sender and receiver: the sends, and the receives, that have no partner yet.
  std::map<std::pair<int, int>, std::array<std::list<End>, 2>> waiting;
  std::vector<std::array<End, 2>> pairs;
  const auto advance = [&](int rank) {
    while (const auto transfer = running[rank].cursor.poll_transfer()) {
      const Step& step = ranks[rank].schedule.steps()[transfer->step];
      const bool sends = step.kind == Step::Kind::kSend;
      // Until it ends, the contents of a receive's buffer are undefined.
      if (!sends) std::memset(transfer->memory.data(), 0xee, transfer->memory.size());
      auto& ends = waiting[sends ? std::pair{rank, step.peer} : std::pair{step.peer, rank}];
      ends[sends ? 0 : 1].push_back({rank, *transfer, running[rank].rounds_before(step.tick)});
      if (ends[0].empty() || ends[1].empty()) continue;
      pairs.push_back({ends[0].front(), ends[1].front()});
      for (std::list<End>& list : ends) list.pop_front();
    }
  };
  for (int number = 0; number < placement_.ranks(); ++number) {
    Rank& rank = ranks[number] = {};
    describe({placement_, number}, rank);
    rank.schedule.seal();
    ASSERT_TRUE(stays_inside(rank)) << "rank " << number;
    running[number].scratch.resize(rank.schedule.scratch_size());
    running[number].cursor.start(rank.schedule,
                                 {bytes_of(rank.in_place ? rank.output : rank.input),
                                  bytes_of(rank.output), running[number].scratch.data()},
                                 kernel);
    advance(number);
  }
  traffic = {};
  std::vector<std::size_t> sent_by_host(placement_.hosts());
  while (!pairs.empty()) {
    std::swap(pairs[random_() % pairs.size()], pairs.back());
    const auto [from, to] = pairs.back();
    pairs.pop_back();
    const Step& send = ranks[from.rank].schedule.steps()[from.transfer.step];
    const std::size_t size = send.bytes();
    ASSERT_EQ(size, to.transfer.memory.size()) << "from " << from.rank << " to " << to.rank;
    const Tick tick = ranks[to.rank].schedule.steps()[to.transfer.step].tick;
    ASSERT_EQ(send.tick, tick);
    Pieces pieces;
    const protocol::Payload payload = pieces.payload(send, from.transfer.memory.data());
    if (payload.packer == nullptr) std::memcpy(to.transfer.memory.data(), payload.data, size);
    for (std::size_t at = 0; payload.packer != nullptr && at < size;) {
      at += payload.packer->pack(to.transfer.memory.subspan(at, 1 + random_() % (size - at)));
    }
    const bool crosses = placement_.host_of(from.rank) != placement_.host_of(to.rank);
    std::size_t& rounds = running[to.rank].rounds[tick];
    rounds = std::max(rounds, from.rounds + (crosses ? 1 : 0));
    if (crosses) {
      ++traffic.messages;
      traffic.packets += (size + 1023) / 1024;
      traffic.rounds = std::max(traffic.rounds, rounds);
      traffic.most_by_a_rank = std::max(traffic.most_by_a_rank, running[from.rank].sent += size);
      traffic.most_by_a_host =
          std::max(traffic.most_by_a_host, sent_by_host[placement_.host_of(from.rank)] += size);
    }
    for (const End& end : {from, to}) running[end.rank].cursor.on_finished(end.transfer.step);
    for (const End& end : {from, to}) advance(end.rank);
  }
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    ASSERT_TRUE(running[rank].cursor.done()) << "rank " << rank << " is stuck";
  }
}

}  // namespace roceway::collective
