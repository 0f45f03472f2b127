// Sends 8 bytes to itself and receives them, for contrib/cost to count the instructions of.
//   cost ROUNDS
// It waits outside MPI for each message to arrive, so that no idle poll is counted.
#include <mpi.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

bool round_trips(int rounds) {
  for (int round = 0; round < rounds; ++round) {
    const auto sent = static_cast<std::uint64_t>(round) * 0x9e37'79b9'7f4a'7c15;
    std::uint64_t received = 1;
    MPI_Send(&sent, sizeof sent, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
    usleep(200);
    MPI_Recv(&received, sizeof received, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (received != sent) return false;
  }
  return true;
}

}  // namespace

// callgrind starts counting at this name.
extern "C" [[gnu::noinline]] bool measured_rounds(int rounds) { return round_trips(rounds); }

int main(int argc, char** argv) {
  const int rounds = argc == 2 ? static_cast<int>(std::strtol(argv[1], nullptr, 10)) : 0;
  if (rounds <= 0) {
    std::fputs("usage: cost ROUNDS\n", stderr);
    return 2;
  }
  MPI_Init(&argc, &argv);
  constexpr int kWarmUp = 600;
  if (!round_trips(kWarmUp) || !measured_rounds(rounds)) {
    std::fputs("cost: a message came back changed\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
