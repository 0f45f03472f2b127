// Measures two MPI ranks by the methods of osu_latency, osu_bw and osu_mbw_mr.
//   mpirun -np 2 pair SECONDS
// SECONDS is the time for each figure. Prints "latency" (8 B one way, in microseconds),
// "bandwidth" (1 MiB messages, in MB/s) and "rate" (8 B messages, in millions a second).
#include <mpi.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <vector>

#include "contrib/bench/timing.h"

namespace {

constexpr int kWindow = 64;
constexpr int kDataTag = 1;
constexpr int kReplyTag = 2;
constexpr std::size_t kSmallWords = 1;
constexpr std::size_t kLargeWords = (1 << 20) / sizeof(std::uint64_t);

using Words = std::span<std::uint64_t>;

// Differs from word to word, and is never zero.
std::uint64_t pattern(std::size_t index) { return (index + 1) * 0x9e37'79b9'7f4a'7c15; }

// The pattern for the rank that sends it, and zeros for the one that will receive it.
std::vector<std::uint64_t> make_payload(std::size_t words, bool sender) {
  std::vector<std::uint64_t> payload(words);
  for (std::size_t i = 0; sender && i < words; ++i) payload[i] = pattern(i);
  return payload;
}

void check_payload(Words payload) {
  for (std::size_t i = 0; i < payload.size(); ++i) {
    if (payload[i] == pattern(i)) continue;
    std::fprintf(stderr, "pair: word %zu of %zu arrived wrong\n", i, payload.size());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
}

// Seconds one way.
double time_ping_pong(int rank, double seconds) {
  std::vector<std::uint64_t> out = make_payload(kSmallWords, true);
  std::vector<std::uint64_t> in = make_payload(kSmallWords, false);
  constexpr int kBytes = kSmallWords * sizeof(std::uint64_t);
  const double round_trip = time_step(seconds, [&] {
    if (rank == 0) MPI_Send(out.data(), kBytes, MPI_BYTE, 1, kDataTag, MPI_COMM_WORLD);
    MPI_Recv(in.data(), kBytes, MPI_BYTE, 1 - rank, kDataTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(out.data(), kBytes, MPI_BYTE, 0, kDataTag, MPI_COMM_WORLD);
  });
  check_payload(in);
  return round_trip / 2;
}

// Rank 0 sends a window of messages that lie `stride` words apart, and waits for rank 1's reply.
void pass_window(int rank, Words buffer, std::size_t words, std::size_t stride) {
  const auto bytes = static_cast<int>(words * sizeof(std::uint64_t));
  std::array<MPI_Request, kWindow> requests{};
  for (std::size_t i = 0; i < requests.size(); ++i) {
    std::uint64_t* message = &buffer[i * stride];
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

// Seconds a message.
double time_stream(int rank, double seconds, std::size_t words) {
  // As in OSU's programs, the timed messages share one buffer.
  std::vector<std::uint64_t> shared = make_payload(words, rank == 0);
  const double window = time_step(seconds, [&] { pass_window(rank, shared, words, 0); });
  check_payload(shared);
  // That would hide a message which is lost or out of order, so one more window shares nothing.
  std::vector<std::uint64_t> distinct = make_payload(words * kWindow, rank == 0);
  pass_window(rank, distinct, words, words);
  check_payload(distinct);
  return window / kWindow;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const double seconds = argc == 2 ? std::strtod(argv[1], nullptr) : 0;
  if (size != 2 || !(seconds > 0)) {
    if (rank == 0) std::fputs("usage: mpirun -np 2 pair SECONDS\n", stderr);
    MPI_Finalize();
    return 2;
  }

  const double latency = time_ping_pong(rank, seconds);
  const double large = time_stream(rank, seconds, kLargeWords);
  const double small = time_stream(rank, seconds, kSmallWords);
  if (rank == 0) {
    std::printf("latency %.3f\nbandwidth %.1f\nrate %.4f\n", latency * 1e6,
                kLargeWords * sizeof(std::uint64_t) / large / 1e6, 1 / small / 1e6);
  }
  MPI_Finalize();
}
