// Runs on a test host that is in no job, whose link is made to show it the jobs' packets. It sends
// the ranks that it sees there random, truncated and replayed packets, and those of another job.
//   stranger INTERFACE OWN_ADDRESS PACKETS_OF_EACH_KIND
// It ends when it has sent so many. Jobs are told apart by their ports: 25000 and up, or below.
#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "base/os/bound_socket.h"
#include "base/random.h"
#include "wire/icrc.h"

namespace roceway {
namespace {

using Data = std::vector<std::byte>;

constexpr std::uint16_t kOwnPort = 24'790;
constexpr std::uint16_t kFirstPortOfSecondJob = 25'000;

struct Captured {
  SocketAddress target;
  Data datagram;
};

bool in_first_job(const SocketAddress& rank) { return rank.port < kFirstPortOfSecondJob; }

class Stranger {
 public:
  Stranger(const char* interface, const IpAddress& own)
      : own_{own, kOwnPort}, out_{bind_socket(SOCK_DGRAM, {&own, 1}, kOwnPort)} {
    set_option(out_, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO);  // For an IP ID of 0.
    sockaddr_ll link{};
    link.sll_family = AF_PACKET;
    link.sll_protocol = htons(ETH_P_IP);
    link.sll_ifindex = static_cast<int>(if_nametoindex(interface));
    if (bind(in_.get(), reinterpret_cast<sockaddr*>(&link), sizeof link) != 0) std::abort();
  }

  void run(unsigned rounds) {
    for (unsigned round = 0; round < rounds;) {
      const Captured fresh = capture();
      // The first packets are the handshakes, and they stay.
      std::vector<Captured>& own = seen_[in_first_job(fresh.target) ? 0 : 1];
      const std::vector<Captured>& foreign = seen_[in_first_job(fresh.target) ? 1 : 0];
      (own.size() < 256 ? own.emplace_back() : own[64 + random() % 192]) = fresh;
      if (foreign.empty()) continue;
      Data noise(random() % 300);
      for (std::byte& byte : noise) byte = static_cast<std::byte>(random());
      send(fresh.target, noise);
      send(fresh.target, Bytes{fresh.datagram}.first(random() % fresh.datagram.size()));
      send(fresh.target, fresh.datagram);
      const Captured& old = own[random() % own.size()];
      send(old.target, as_own(old.datagram, old.target, 0));
      send(fresh.target, as_own(fresh.datagram, fresh.target, random() % 8));
      send(fresh.target, as_own(foreign[random() % foreign.size()].datagram, fresh.target, 0));
      ++round;
    }
  }

 private:
  std::uint64_t random() { return mix(++draws_); }

  // The next RoCE packet between two ranks.
  Captured capture() {
    for (wire::Packet packet;;) {
      const ssize_t size = recv(in_.get(), frame_.data(), frame_.size(), 0);
      Reader in{Bytes{frame_}.first(static_cast<std::size_t>(std::max<ssize_t>(size, 0)))};
      in.bytes(9);
      const bool udp = in.big_endian<1>() == IPPROTO_UDP;
      in.bytes(2);
      const IpAddress source{in.bytes(4)};
      SocketAddress target{IpAddress{in.bytes(4)}};
      in.bytes(2);
      target.port = in.big_endian<2>();
      in.bytes(4);
      if (in.ok() && udp && source != own_.ip && target.ip != own_.ip &&
          wire::decode(in.rest(), packet)) {
        return {target, {in.rest().begin(), in.rest().end()}};
      }
    }
  }

  // The packet gets the ICRC that is right for this sender, so that only the sender is wrong. With
  // a later PSN it would be taken for a new packet, and its other payload would show.
  Data as_own(Data datagram, const SocketAddress& target, std::uint32_t later) const {
    wire::Packet packet;
    if (!wire::decode(datagram, packet)) std::abort();
    packet.psn = packet.psn + later;
    if (later != 0 && !packet.payload.empty())
      *const_cast<std::byte*>(&packet.payload.back()) ^= std::byte{1};
    Data result(wire::encoded_size(packet));
    Writer out{result.data()};
    wire::encode({own_, target}, 0, packet, out);
    return result;
  }

  void send(const SocketAddress& target, Bytes datagram) const {
    const RawSocketAddress raw = target.raw();
    sendto(out_.get(), datagram.data(), datagram.size(), 0, &raw.any, raw.size());
  }

  SocketAddress own_;
  Descriptor out_;
  Descriptor in_{socket(AF_PACKET, SOCK_DGRAM, 0)};
  Data frame_ = Data(65'536);
  std::array<std::vector<Captured>, 2> seen_;
  std::uint64_t draws_ = 0;
};

}  // namespace
}  // namespace roceway

int main(int argc, char** argv) {
  const auto own = argc == 4 ? roceway::IpAddress::parse(argv[2]) : std::nullopt;
  // The program runs only on the networks of contrib/lab/hosts.
  if (!own || !own->within(*roceway::IpAddress::parse("10.77.0.0"), 16)) return 2;
  roceway::Stranger stranger{argv[1], *own};
  std::puts("listening");
  std::fflush(stdout);
  stranger.run(static_cast<unsigned>(std::strtoul(argv[3], nullptr, 10)));
}
