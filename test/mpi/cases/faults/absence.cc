// A rank that stops calling MPI while messages are under way. Each is a job's only case.
#include "test/mpi/harness/case.h"
#include "test/mpi/harness/cues.h"

namespace roceway::mpi_test {
namespace {

// Small enough in all for a peer's first credit, and enough packets for a lossy link to drop some.
constexpr int kBurst = 300;

int burst_size(int index) {
  // Through shared memory, ob1 holds up the sender of more than 256 bytes.
  return index % 10 == 0 && !options().stock ? 4000 : 1 + index % 200;
}

void send_burst(const Group& to) {
  for (int i = 0; i < kBurst; ++i) {
    to.give(burst_size(i), i);
  }
}

void take_burst(const Group& from) {
  for (int i = 0; i < kBurst; ++i) {
    from.take(burst_size(i), i);
  }
}

// Nonblocking sends in quick succession, of which Roceway holds all but the first to share packets.
// ob1 holds none, and promises nothing of them until the sender's next call.
int held_sends() { return options().stock ? 0 : 20; }

// The sender makes no MPI call during its pause, so what arrives well before the pause ends has
// needed none. The case does not time the keeper, as the rank may share its core and the link may
// lose packets.
WORLD_CASE(absence, accepted_sends_arrive_while_the_sender_computes) {
  if (options().stock) {
    world.barrier();  // ob1 connects only inside MPI calls.
  }
  Buffer last = Buffer::filled(kSmall, world.rank);
  if (world.rank == 0) {
    const Buffer held = Buffer::filled(kSmall, kBurst);
    Requests sends;
    sends.reserve(held_sends());
    send_burst(world);
    for (int i = 0; i < held_sends(); ++i) sends.push_back(world.isend(held));
    sleep_seconds(options().pause);
    wait_all(sends);
    world.send(last);
    return;
  }
  const double start = MPI_Wtime();
  take_burst(world);
  for (int i = 0; i < held_sends(); ++i) world.take(kSmall, kBurst);
  CHECK(MPI_Wtime() - start < options().pause / 2.0);
  Requests receive{world.irecv(last)};
  wait_all_idly(receive);
  last.expect(kSmall, 0);
}

WORLD_CASE(absence, accepted_sends_arrive_though_the_sender_finalizes) {
  if (world.rank == 0) {
    send_burst(world);
  } else {
    sleep_seconds(0.5);
    take_burst(world);
  }
}

WORLD_CASE(absence, receiver_that_computes_is_not_dead) {
  std::vector<Buffer> out;
  Requests sends;
  if (world.rank == 0) {
    for (const int size : kSizes) {
      sends.push_back(world.isend(out.emplace_back(Buffer::filled(size, 1)), 0, MPI_Issend));
    }
    wait_all_idly(sends);
    return;
  }
  sleep_seconds(options().pause);
  for (const int size : kSizes) {
    world.take(size, 1);
  }
}

// The script stops rank 1 once it is ready, and may stop rank 0 once it has sent.
WORLD_CASE(absence, traffic_resumes_after_a_stop) {
  world.exchange(kLarge, 1);
  if (world.rank == 0) {
    await_cue("go");
  }
  std::vector<Buffer> in;
  std::vector<Buffer> out;
  Requests requests;
  for (const Shape shape : {Shape::kPlain, Shape::kScattered}) {
    for (const int size : kSizes) {
      requests.push_back(world.irecv(in.emplace_back(size)));
      requests.push_back(world.isend(out.emplace_back(Buffer::filled(size, size, shape))));
    }
  }
  give_cue(world.rank == 0 ? "sent" : "ready");
  wait_all_idly(requests);
  for (const Buffer& buffer : in) {
    buffer.expect(buffer.size(), buffer.size());
  }
  world.exchange(kLarge, 2);
}

}  // namespace
}  // namespace roceway::mpi_test
