// Datagrams that no Roceway sent. Rank 1 aims them at rank 0's --port, over IPv4.
#include <arpa/inet.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>
#include <initializer_list>

#include "test/mpi/harness/case.h"
#include "test/mpi/network/icrc.h"

namespace roceway::mpi_test {
namespace {

constexpr int kDatagrams = 16;  // Of a batch. The socket buffer holds them all.

sockaddr_in resolve(const std::string& host, int port) {
  addrinfo wanted{};
  wanted.ai_family = AF_INET;
  addrinfo* found = nullptr;
  CHECK_EQ(getaddrinfo(host.c_str(), nullptr, &wanted, &found), 0);
  sockaddr_in address{};
  std::memcpy(&address, found->ai_addr, sizeof address);
  freeaddrinfo(found);
  address.sin_port = htons(static_cast<std::uint16_t>(port));
  return address;
}

void append(Bytes& bytes, std::uint64_t value, int size) {
  for (int byte = size - 1; byte >= 0; --byte) {
    bytes.push_back(static_cast<unsigned char>(value >> (8 * byte)));
  }
}

class Stranger {
 public:
  explicit Stranger(const std::string& target)
      : from_{resolve(host_name(), options().port + 1)}, to_{resolve(target, options().port)} {
    // Such a socket, unconnected, sends IP ID 0, which the ICRC covers.
    const int never_fragment = IP_PMTUDISC_DO;
    CHECK_EQ(setsockopt(socket_, SOL_IP, IP_MTU_DISCOVER, &never_fragment, sizeof(int)), 0);
    CHECK_EQ(bind(socket_, reinterpret_cast<const sockaddr*>(&from_), sizeof from_), 0);
  }
  ~Stranger() { close(socket_); }
  Stranger(const Stranger&) = delete;
  Stranger& operator=(const Stranger&) = delete;

  void send(const Bytes& datagram) const {
    CHECK_EQ(sendto(socket_, datagram.data(), datagram.size(), 0,
                    reinterpret_cast<const sockaddr*>(&to_), sizeof to_),
             datagram.size());
  }

  // A flawless packet, if `body` suits the opcode.
  [[nodiscard]] Bytes roce_packet(int opcode, int queue_pair, const Bytes& body) const {
    const std::size_t udp_size = 8 + 12 + body.size() + 4;
    Bytes packet;
    append(packet, 0x4500, 2);
    append(packet, 20 + udp_size, 2);
    append(packet, 0x0000'4000'4011'0000, 8);  // ID 0, do not fragment, UDP.
    append(packet, ntohl(from_.sin_addr.s_addr), 4);
    append(packet, ntohl(to_.sin_addr.s_addr), 4);
    append(packet, ntohs(from_.sin_port), 2);
    append(packet, ntohs(to_.sin_port), 2);
    append(packet, udp_size << 16, 4);
    append(packet, static_cast<std::uint64_t>(opcode) << 24 | 0xffff, 4);  // Default partition.
    append(packet, static_cast<std::uint64_t>(queue_pair), 4);
    append(packet, 0, 4);
    packet.insert(packet.end(), body.begin(), body.end());
    append(packet, __builtin_bswap32(reference_icrc(packet)), 4);
    return {packet.begin() + 28, packet.end()};
  }

 private:
  int socket_ = socket(AF_INET, SOCK_DGRAM, 0);
  sockaddr_in from_;
  sockaddr_in to_;
};

using Counters = std::initializer_list<const char*>;

void await_drops(const Tally& before, Counters counters) {
  long long dropped = 0;
  for (int look = 0; look < 5000 && dropped < kDatagrams; ++look) {
    sleep_seconds(0.002);
    dropped = 0;
    for (const char* name : counters) {
      dropped += before.rise(name);
    }
  }
  CHECK_EQ(dropped, kDatagrams);
}

// Sends a batch of `make`'s datagrams while a receive is posted that would take anything.
template <typename Make>
void expect_dropped(const Group& pair, Counters counters, Make make) {
  const std::string target = pair.peer_host();
  const Tally before;
  Buffer in{kLarge};
  MPI_Request receive = pair.with(MPI_ANY_SOURCE).irecv(in, MPI_ANY_TAG);
  pair.barrier();
  if (pair.rank == 1) {
    const Stranger stranger{target};
    for (int i = 0; i < kDatagrams; ++i) {
      stranger.send(make(stranger, i));
    }
  } else if (!options().stock) {
    await_drops(before, counters);
  }
  pair.barrier();
  pair.give(kLarge, 1);
  in.expect(wait(receive), kLarge, 1);
}

constexpr int kSendOnly = 0x04;
constexpr int kWriteOnly = 0x0a;
constexpr int kUdSendOnly = 0x64;

PAIR_CASE(strays, shorter_than_a_header) {
  expect_dropped(pair, {"dropped_malformed"}, [](const Stranger& /*stranger*/, int i) {
    return pattern(static_cast<std::size_t>(i), i);
  });
}

PAIR_CASE(strays, noise) {
  for (int batch = 0; batch < 8; ++batch) {
    expect_dropped(pair, {"dropped_malformed", "dropped_icrc", "dropped_stray"},
                   [batch](const Stranger& /*stranger*/, int i) {
                     const int seed = batch * kDatagrams + i;
                     return pattern(16 + static_cast<std::size_t>(seed) * 67, seed);
                   });
  }
}

PAIR_CASE(strays, write_without_its_header) {
  expect_dropped(pair, {"dropped_malformed"}, [](const Stranger& stranger, int i) {
    return stranger.roce_packet(kWriteOnly, i, pattern(8, i));
  });
}

PAIR_CASE(strays, wrong_icrc) {
  expect_dropped(pair, {"dropped_icrc", "dropped_stray"}, [](const Stranger& stranger, int i) {
    Bytes packet = stranger.roce_packet(kSendOnly, i, pattern(64, i));
    packet.at(20) ^= 1;
    return packet;
  });
}

// The queue pairs are the lowest and some far from them, so that some exist and most do not.
PAIR_CASE(strays, well_formed_from_a_stranger) {
  for (const int opcode : {kSendOnly, kUdSendOnly}) {
    for (const int first : {0, 16, 0xabc000}) {
      const Context context{"opcode 0x%02x, queue pairs from %d", opcode, first};
      expect_dropped(pair, {"dropped_stray"}, [=](const Stranger& stranger, int i) {
        return stranger.roce_packet(opcode, first + i, pattern(64, i));
      });
    }
  }
}

}  // namespace
}  // namespace roceway::mpi_test
