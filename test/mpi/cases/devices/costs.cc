// What a message of each size costs between two engines on plain Ethernet.
#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <fstream>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

struct Cost {
  int size = 0;
  // The packets of one rank in a round trip, acknowledgements and all else included.
  int packets = 0;
  int batches = 0;  // Each takes a system call to send, and one to receive.
  int lent = 0;     // Batches whose pages are lent, which takes two more calls to send.
  // Copies of the payload outside the kernel.
  int copies_to_send = 0;
  int copies_to_receive = 0;
};

constexpr std::array kCosts{
    Cost{8, 1, 1, 0},
    Cost{1024, 1, 1, 0, 2, 2},
    Cost{4096, 3, 1, 0, 2, 1},
    Cost{16'384, 12, 1, 0, 2, 1},
    Cost{32'768, 24, 1, 0, 2, 1},
    Cost{49'152, 35, 1, 1, 3, 1},
    Cost{65'536, 47, 2, 1, 3, 1},
    Cost{131'072, 95, 4, 2, 3, 1},
    Cost{262'144, 194, 11, 4, 1, 1},
};

// The kernel's count of datagrams for this host, which has one rank.
long long datagrams_sent() {
  std::ifstream file{"/proc/net/snmp"};
  std::string line;
  for (int found = 0; found < 2 && std::getline(file, line);)
    found += line.starts_with("Udp: ") ? 1 : 0;
  std::istringstream fields{line.substr(5)};
  long long value = 0;
  for (int field = 0; field < 4; ++field) fields >> value;
  return value;
}

void ping_pong(const Group& pair, std::span<std::uint64_t> words) {
  const auto count = static_cast<int>(words.size());
  if (pair.rank == 0) MPI_Send(words.data(), count, MPI_UINT64_T, pair.peer, 0, pair.comm);
  MPI_Recv(words.data(), count, MPI_UINT64_T, pair.peer, 0, pair.comm, MPI_STATUS_IGNORE);
  if (pair.rank == 1) MPI_Send(words.data(), count, MPI_UINT64_T, pair.peer, 0, pair.comm);
}

// A rank that is not scheduled draws more packets, so the cheapest round counts.
PAIR_CASE(costs, packets_and_system_calls_of_a_round_trip) {
  for (const Cost& cost : kCosts) {
    const Context context{"%d bytes", cost.size};
    std::vector<std::uint64_t> words(static_cast<std::size_t>(cost.size) / 8);
    for (int round = 0; round < 100; ++round) ping_pong(pair, words);
    std::array<long long, 3> least{LLONG_MAX};
    for (int round = 0; round < 100; ++round) {
      constexpr int kTrips = 4;
      const long long before = datagrams_sent();
      const Tally tally;
      for (int trip = 0; trip < kTrips; ++trip) ping_pong(pair, words);
      const auto each = [](long long total) { return (total + kTrips - 1) / kTrips; };
      least = std::min(least, {each(tally.rise("packets_sent")), each(datagrams_sent() - before),
                               each(tally.rise("spliced_sends"))});
    }
    CHECK_LE(least[0], cost.packets);
    CHECK_LE(least[1], cost.batches);
    CHECK_EQ(least[2], cost.lent);
  }
}

std::uint64_t word_at(std::size_t index, int size) {
  return (index + 1) * 0x9e37'79b9'7f4a'7c15 + static_cast<std::uint64_t>(size);
}

// How often the end of the message is found in this process's memory. Each copy leaves one. The
// length is more than a saved register holds.
int count_places(int size) {
  constexpr std::size_t kWords = 12;
  const std::size_t first = static_cast<std::size_t>(size) / 8 - kWords;
  int places = 0;
  std::ifstream maps{"/proc/self/maps"};
  for (std::string line; std::getline(maps, line);) {
    std::size_t digits = 0;
    const std::uintptr_t start = std::stoull(line, &digits, 16);
    const std::uintptr_t end = std::stoull(line.substr(digits + 1), nullptr, 16);
    if (line.find(" rw-p 00000000 00:00 0 ") == std::string::npos) continue;
    // A payload starts at a multiple of four bytes.
    for (std::uintptr_t at = start; at + 8 * kWords <= end; at += 4) {
      std::size_t same = 0;
      for (std::uint64_t word = 0; same < kWords; ++same) {
        std::memcpy(&word, reinterpret_cast<const void*>(at + 8 * same), sizeof word);
        if (word != word_at(first + same, size)) break;
      }
      places += same == kWords ? 1 : 0;
    }
  }
  return places;
}

PAIR_CASE(costs, copies_of_a_message) {
  for (const Cost& cost : std::span{kCosts}.subspan(1)) {
    const Context context{"%d bytes", cost.size};
    std::vector<std::uint64_t> words(static_cast<std::size_t>(cost.size) / 8);
    const auto count = static_cast<int>(words.size());
    for (int round = 0; round < 100; ++round) ping_pong(pair, words);
    MPI_Request request = MPI_REQUEST_NULL;
    if (pair.rank == 1)
      MPI_Irecv(words.data(), count, MPI_UINT64_T, pair.peer, 0, pair.comm, &request);
    pair.barrier();
    if (pair.rank == 0) {
      for (std::size_t i = 0; i < words.size(); ++i) words[i] = word_at(i, cost.size);
      MPI_Isend(words.data(), count, MPI_UINT64_T, pair.peer, 0, pair.comm, &request);
    }
    wait(request);
    const int copies = count_places(cost.size) - (pair.rank == 0 ? 1 : 0);
    CHECK_LE(1, copies);
    CHECK_LE(copies, pair.rank == 0 ? cost.copies_to_send : cost.copies_to_receive + 1);
  }
}

}  // namespace
}  // namespace roceway::mpi_test
