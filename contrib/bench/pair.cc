// Measures two MPI ranks by the methods of osu_latency, osu_bw and osu_mbw_mr.
//   mpirun -np 2 pair SECONDS [sizes]
// SECONDS is the time for each figure. Prints "latency" (8 B one way, in microseconds),
// "bandwidth" (1 MiB messages, in MB/s) and "rate" (8 B messages, in millions a second). With
// "sizes", the first two for each power of two, in a tenth of that time.
#include <mpi.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>
#include <vector>

#include "contrib/bench/timing.h"
#include "contrib/bench/world.h"

namespace {

constexpr int kWindow = 64;
constexpr int kDataTag = 1;
constexpr int kReplyTag = 2;
constexpr int kSmall = 8;
constexpr int kLarge = 1 << 20;
constexpr int kLargest = 4 << 20;

using Payload = std::vector<std::uint8_t>;

// Has no short period, and is never zero.
std::uint8_t pattern(std::size_t index) { return (index * 0x9e37'79b9'7f4a'7c15) >> 56 | 1; }

// The pattern for the rank that sends it, and zeros for the one that will receive it.
Payload make_payload(std::size_t bytes, bool sender) {
  Payload payload(bytes);
  for (std::size_t i = 0; sender && i < bytes; ++i) payload[i] = pattern(i);
  return payload;
}

void check_payload(const Payload& payload) {
  for (std::size_t i = 0; i < payload.size(); ++i) {
    if (payload[i] == pattern(i)) continue;
    std::fprintf(stderr, "pair: byte %zu of %zu arrived wrong\n", i, payload.size());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
}

// Seconds one way.
double time_ping_pong(const Turns& turns, int rank, double seconds, int bytes) {
  const Payload out = make_payload(bytes, true);
  Payload in = make_payload(bytes, false);
  const double round_trip = time_step(turns, seconds, [&] {
    if (rank == 0) MPI_Send(out.data(), bytes, MPI_BYTE, 1, kDataTag, MPI_COMM_WORLD);
    MPI_Recv(in.data(), bytes, MPI_BYTE, 1 - rank, kDataTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(out.data(), bytes, MPI_BYTE, 0, kDataTag, MPI_COMM_WORLD);
  });
  check_payload(in);
  return round_trip / 2;
}

// Rank 0 sends a window of messages that lie `stride` bytes apart, and waits for rank 1's reply.
void pass_window(int rank, Payload& buffer, int bytes, std::size_t stride) {
  std::array<MPI_Request, kWindow> requests{};
  for (std::size_t i = 0; i < requests.size(); ++i) {
    std::uint8_t* message = &buffer[i * stride];
    if (rank == 0) {
      MPI_Isend(message, bytes, MPI_BYTE, 1, kDataTag, MPI_COMM_WORLD, &requests[i]);
    } else {
      MPI_Irecv(message, bytes, MPI_BYTE, 0, kDataTag, MPI_COMM_WORLD, &requests[i]);
    }
  }
  MPI_Waitall(kWindow, requests.data(), MPI_STATUSES_IGNORE);
  int reply = 0;
  if (rank == 0) {
    MPI_Recv(&reply, 1, MPI_INT, 1, kReplyTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    MPI_Send(&reply, 1, MPI_INT, 0, kReplyTag, MPI_COMM_WORLD);
  }
}

// Seconds a message. As in OSU's programs, the messages share one buffer.
double time_stream(const Turns& turns, int rank, double seconds, int bytes) {
  Payload shared = make_payload(bytes, rank == 0);
  const double window = time_step(turns, seconds, [&] { pass_window(rank, shared, bytes, 0); });
  check_payload(shared);
  return window / kWindow;
}

// One buffer would hide a message which is lost or out of order, so this window shares nothing.
void check_stream(int rank, int bytes) {
  Payload distinct = make_payload(std::size_t{kWindow} * bytes, rank == 0);
  pass_window(rank, distinct, bytes, bytes);
  check_payload(distinct);
}

void measure_headlines(const Turns& turns, int rank, double seconds) {
  const double latency = time_ping_pong(turns, rank, seconds, kSmall);
  const double large = time_stream(turns, rank, seconds, kLarge);
  check_stream(rank, kLarge);
  const double small = time_stream(turns, rank, seconds, kSmall);
  check_stream(rank, kSmall);
  if (rank != 0) return;
  std::printf("latency %.4f\nbandwidth %.1f\nrate %.4f\n", latency * 1e6, kLarge / large / 1e6,
              1 / small / 1e6);
}

void measure_sizes(const Turns& turns, int rank, double seconds) {
  for (int bytes = 1; bytes <= kLargest; bytes *= 2) {
    const double latency = time_ping_pong(turns, rank, seconds, bytes);
    if (rank == 0) std::printf("latency-%d %.3f\n", bytes, latency * 1e6);
  }
  for (int bytes = 1; bytes <= kLargest; bytes *= 2) {
    const double each = time_stream(turns, rank, seconds, bytes);
    if (rank == 0) std::printf("bandwidth-%d %.3f\n", bytes, bytes / each / 1e6);
  }
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = world_rank();
  const bool sizes = argc == 3 && std::string_view{argv[2]} == "sizes";
  const double seconds = argc == 2 || sizes ? std::strtod(argv[1], nullptr) : 0;
  if (world_size() != 2 || !(seconds > 0)) {
    exit_with_usage("mpirun -np 2 pair SECONDS [sizes]");
  }
  if (const Turns turns{rank}; sizes) {
    measure_sizes(turns, rank, seconds / 10);
  } else {
    measure_headlines(turns, rank, seconds);
  }
  MPI_Finalize();
}
