// Random traffic among all ranks, which replays from --seed.
#include <vector>

#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

// Every rank draws the same messages in the same order, and plays its part in each.
struct Message {
  Message(Random& random, int ranks)
      : from{random.below(ranks)},
        to{random.below(ranks)},
        send_shape{shape(random)},
        receive_shape{shape(random)},
        size{rounded_size(send_shape, random.below(1 << random.below(20)))},
        seed{random.below(1 << 30)},
        start{std::array{MPI_Isend, MPI_Isend, MPI_Issend, MPI_Ibsend}.at(random.next() % 4)},
        any_source{random.below(3) == 0},
        any_tag{!any_source && random.below(2) == 0} {}

  static Shape shape(Random& random) {
    return random.below(2) == 0 ? Shape::kPlain : kShapes.at(random.next() % kShapes.size());
  }

  int from;
  int to;
  Shape send_shape;
  Shape receive_shape;
  int size;
  int seed;
  StartSend start;
  bool any_source;
  bool any_tag;
};

// Tags are unique and receives are posted in the order of their sends, so one wildcard at a time
// leaves no doubt about which message a receive must get.
class Round {
 public:
  Round(const Group& world, Random& shared, int first_tag) : world_{world}, first_tag_{first_tag} {
    for (int i = 0; i < kMessages; ++i) {
      messages_.emplace_back(shared, world.size);
    }
  }

  // `own` decides how this rank interleaves its sends and its receives.
  void play(Random& own) {
    for (int sent = 0, posted = 0; sent < kMessages || posted < kMessages;) {
      if (posted == kMessages || (sent < kMessages && own.below(2) == 0)) {
        send(sent++);
      } else {
        post(posted++);
      }
    }
    for (std::size_t done = 0; done < receives_.size(); ++done) {
      finish_a_receive();
    }
    wait_all(sends_);
  }

  static constexpr int kMessages = 64;

 private:
  [[nodiscard]] const Message& message(int index) const {
    return messages_.at(static_cast<std::size_t>(index));
  }

  void send(int index) {
    const Message& sent = message(index);
    if (sent.from == world_.rank) {
      out_.push_back(Buffer::filled(sent.size, sent.seed, sent.send_shape));
      sends_.push_back(world_.with(sent.to).isend(out_.back(), first_tag_ + index, sent.start));
    }
  }

  void post(int index) {
    const Message& wanted = message(index);
    if (wanted.to == world_.rank) {
      in_.emplace_back(wanted.size + index % 2, wanted.receive_shape);
      receives_.push_back(
          world_.with(wanted.any_source ? MPI_ANY_SOURCE : wanted.from)
              .irecv(in_.back(), wanted.any_tag ? MPI_ANY_TAG : first_tag_ + index));
      posted_.push_back(index);
    }
  }

  void finish_a_receive() {
    int which = 0;
    MPI_Status status{};
    MPI_Waitany(static_cast<int>(receives_.size()), receives_.data(), &which, &status);
    const int index = posted_.at(static_cast<std::size_t>(which));
    CHECK_EQ(status.MPI_TAG, first_tag_ + index);
    CHECK_EQ(status.MPI_SOURCE, message(index).from);
    in_.at(static_cast<std::size_t>(which))
        .expect(status, message(index).size, message(index).seed);
  }

  Group world_;
  int first_tag_;
  std::vector<Message> messages_;
  std::vector<Buffer> out_;
  Requests sends_;
  std::vector<Buffer> in_;
  Requests receives_;
  std::vector<int> posted_;  // For each receive, its message.
};

WORLD_CASE(stress, random_traffic_arrives_intact) {
  Random shared{static_cast<std::uint64_t>(options().seed)};
  Random own{shared.next() + static_cast<std::uint64_t>(world.rank)};
  const AttachedBuffer attached{32 * kMiB};
  for (int round = 0; round < scaled(150); ++round) {
    const Context context{"round %d of --seed=%d", round, options().seed};
    Round{world, shared, round * Round::kMessages}.play(own);
    if (own.below(16) == 0) {
      sleep_seconds(0.004);  // Long enough for the keeper to take over.
    }
  }
}

}  // namespace
}  // namespace roceway::mpi_test
