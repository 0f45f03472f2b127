// What bare UDP allows between two hosts: the floor under any transport that is built on it.
//   floor server|client LOCAL_IP PEER_IP SECONDS MTU SOCKET_BUFFER [sizes]
// The server prints "ready", after which the client may start. The client prints "latency" (one
// way, in microseconds) and "bandwidth" (MB/s), each measured for SECONDS; with "sizes", both for
// each power of two, in a tenth of that time. Nothing is sent twice, so a lost datagram stalls
// both: run them under a time limit.
#include <arpa/inet.h>
#include <netinet/udp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "contrib/bench/turns.h"

namespace {

constexpr std::uint16_t kPort = 47910;
constexpr std::size_t kHeaderBytes = 32;  // Of a small message.
constexpr std::size_t kEndBytes = 1;      // A datagram of this size ends a measurement.
constexpr std::size_t kLargestDatagram = 65536;
constexpr std::size_t kMessageBytes = 1 << 20;
constexpr std::size_t kLargestMessage = 4 << 20;

void require(bool done, const char* what) {
  if (done) return;
  std::perror(what);
  std::exit(EXIT_FAILURE);
}

double now() {
  return std::chrono::duration<double>{std::chrono::steady_clock::now().time_since_epoch()}.count();
}

sockaddr_in address_of(const char* ip) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(kPort), .sin_addr{}, .sin_zero{}};
  errno = EINVAL;
  require(inet_pton(AF_INET, ip, &address.sin_addr) == 1, ip);
  return address;
}

// The largest RoCE packet that fits: a power of two up to 4096, with the BTH and the ICRC.
std::size_t packet_bytes(std::size_t mtu) {
  constexpr std::size_t kAllHeaders = 20 + 8 + 12 + 16 + 4;  // IP, UDP, BTH, RETH, ICRC.
  std::size_t payload = 4096;
  while (payload > 256 && payload + kAllHeaders > mtu) payload /= 2;
  return payload + 12 + 4;
}

// One end. Its socket is not connected, like that of a transport which serves many peers.
class Link {
 public:
  Link(const sockaddr_in& local, const sockaddr_in& peer, std::size_t packet, int socket_buffer)
      : socket_{socket(AF_INET, SOCK_DGRAM, 0)}, peer_{peer}, packet_{packet} {
    require(bind(socket_, reinterpret_cast<const sockaddr*>(&local), sizeof local) == 0, "bind");
    set_option(SOL_SOCKET, SO_RCVBUF, socket_buffer);
    set_option(SOL_SOCKET, SO_SNDBUF, socket_buffer);
    int granted = 0;
    socklen_t size = sizeof granted;
    require(getsockopt(socket_, SOL_SOCKET, SO_RCVBUF, &granted, &size) == 0, "getsockopt");
    // The kernel charges up to 1 KiB a packet beyond its bytes, and may be a quarter of the
    // buffer behind in releasing what was read. Both ends get the same answer.
    const std::size_t packets = static_cast<std::size_t>(granted) * 3 / 4 / (packet + 1024);
    room_ = packets * packet;
  }

  // Messages of more than a packet go in batches, and come in merged.
  void use_offloads(bool on) const {
    set_option(SOL_UDP, UDP_GRO, on ? 1 : 0);
    set_option(SOL_UDP, UDP_SEGMENT, on ? static_cast<int>(packet_) : 0);
  }
  [[nodiscard]] bool is_large(std::size_t bytes) const { return bytes > packet_; }
  [[nodiscard]] bool holds(std::size_t bytes) const { return bytes <= room_; }

  // Returns when both ends are running.
  void meet(bool serves) {
    if (!serves) send(data_.data(), kEndBytes);
    receive(data_.data());
    if (serves) send(data_.data(), kEndBytes);
  }

  void echo(std::size_t bytes) {
    while (receive_message(bytes)) send_message(bytes);
  }

  // Seconds one way.
  double ping(double seconds, std::size_t bytes) {
    ping_for(seconds / 10, bytes);
    const double one_way = ping_for(seconds, bytes);
    send(data_.data(), kEndBytes);
    return one_way;
  }

  // Tells the sender what has arrived, four times a window.
  void sink(std::size_t message) {
    std::uint64_t received = 0;
    for (std::uint64_t told = 0;;) {
      const std::size_t bytes = receive(place(received));
      if (bytes == kEndBytes) break;
      received += bytes;
      if (received - told < window_for(message) / 4) continue;
      send(&received, sizeof received);
      told = received;
    }
    send(data_.data(), kEndBytes);
  }

  // Bytes a second.
  double stream(double seconds, std::size_t message) {
    const std::size_t burst = std::min(message, batch());
    std::uint64_t sent = 0;
    std::uint64_t arrived = 0;
    const double start = now();
    for (; now() - start < seconds; sent += burst) {
      while (sent + burst - arrived > window_for(message)) receive(&arrived, sizeof arrived);
      send(place(sent), burst);
    }
    send(data_.data(), kEndBytes);
    while (receive(&arrived, sizeof arrived) != kEndBytes) {
    }
    return static_cast<double>(sent) / (now() - start);
  }

 private:
  [[nodiscard]] std::size_t window_for(std::size_t message) const {
    return std::min({room_, kMessageBytes, room_ / packet_ / 2 * message});
  }
  [[nodiscard]] std::size_t batch() const {
    constexpr std::size_t kMostSegments = 64;
    return std::min({kMostSegments, 65000 / packet_, room_ / 3 / packet_}) * packet_;
  }

  void send_message(std::size_t bytes) {
    for (std::size_t sent = 0; sent < bytes; sent += batch()) {
      send(&data_[sent], std::min(batch(), bytes - sent));
    }
  }

  // Returns false at the end of a measurement.
  bool receive_message(std::size_t bytes) {
    std::size_t received = receive(data_.data());
    if (received == kEndBytes) return false;
    while (received < bytes) received += receive(&data_[received]);
    return true;
  }

  double ping_for(double seconds, std::size_t bytes) {
    const int pings_per_clock_reading = is_large(bytes) ? 2 : 100;
    const double start = now();
    double pings = 0;
    do {
      for (int i = 0; i < pings_per_clock_reading; ++i) {
        send_message(bytes);
        receive_message(bytes);
      }
      pings += pings_per_clock_reading;
    } while (now() - start < seconds);
    return (now() - start) / pings / 2;
  }

  // The stream walks through as much memory as a 1 MiB message does.
  char* place(std::uint64_t offset) { return &data_[offset % kMessageBytes / 64 * 64]; }

  void set_option(int level, int name, int value) const {
    require(setsockopt(socket_, level, name, &value, sizeof value) == 0, "setsockopt");
  }

  void send(const void* data, std::size_t bytes) const {
    const auto* peer = reinterpret_cast<const sockaddr*>(&peer_);
    require(sendto(socket_, data, bytes, 0, peer, sizeof peer_) >= 0, "sendto");
  }

  std::size_t receive(void* data, std::size_t room = kLargestDatagram) const {
    for (;;) {
      const ssize_t bytes = recv(socket_, data, room, MSG_DONTWAIT);
      if (bytes >= 0) return static_cast<std::size_t>(bytes);
      require(errno == EAGAIN, "recv");
    }
  }

  int socket_;
  sockaddr_in peer_;
  std::size_t packet_;
  std::size_t room_ = 0;  // Bytes in flight that the receiver's socket can hold.
  std::vector<char> data_ = std::vector<char>(kLargestMessage + 2 * kLargestDatagram, 1);
};

void measure_latency(const Turns& turns, Link& link, bool serves, double seconds,
                     std::size_t payload, const std::string& suffix) {
  const std::size_t bytes = payload + kHeaderBytes;
  if (!link.holds(bytes)) return turns.sit_out_figure();
  link.use_offloads(link.is_large(bytes));
  double mean = 0;
  for (int turn = 0; turn < Turns::kPerFigure; ++turn) {
    turns.yield();
    if (serves) link.echo(bytes);
    if (!serves) mean += link.ping(seconds / Turns::kPerFigure, bytes) / Turns::kPerFigure;
  }
  if (!serves) std::printf("latency%s %.3f\n", suffix.c_str(), mean * 1e6);
}

void measure_bandwidth(const Turns& turns, Link& link, bool serves, double seconds,
                       std::size_t payload, const std::string& suffix) {
  const std::size_t bytes = payload + kHeaderBytes;
  link.use_offloads(true);
  double mean = 0;
  for (int turn = 0; turn < Turns::kPerFigure; ++turn) {
    turns.yield();
    link.meet(serves);
    if (serves) link.sink(bytes);
    if (!serves) mean += link.stream(seconds / Turns::kPerFigure, bytes) / Turns::kPerFigure;
  }
  const double useful = static_cast<double>(payload) / static_cast<double>(bytes);
  if (!serves) std::printf("bandwidth%s %.3f\n", suffix.c_str(), useful * mean / 1e6);
}

}  // namespace

int main(int argc, char** argv) {
  const bool sizes = argc == 8 && std::string_view{argv[7]} == "sizes";
  const std::string_view role = argc == 7 || sizes ? argv[1] : "";
  if (role != "server" && role != "client") {
    std::fputs("usage: floor server|client LOCAL_IP PEER_IP SECONDS MTU SOCKET_BUFFER [sizes]\n",
               stderr);
    return 2;
  }
  Link link{address_of(argv[2]), address_of(argv[3]),
            packet_bytes(std::strtoul(argv[5], nullptr, 10)),
            static_cast<int>(std::strtol(argv[6], nullptr, 10))};
  const bool serves = role == "server";
  const double seconds = std::strtod(argv[4], nullptr);
  if (serves) {
    std::puts("ready");
    std::fflush(stdout);
  }
  const Turns turns{serves ? 1 : 0};
  if (!sizes) {
    measure_latency(turns, link, serves, seconds, 8, "");
    measure_bandwidth(turns, link, serves, seconds, kMessageBytes, "");
    turns.sit_out_figure();  // The rate of messages.
    return 0;
  }
  for (const auto measure : {measure_latency, measure_bandwidth}) {
    for (std::size_t payload = 1; payload <= kLargestMessage; payload *= 2) {
      measure(turns, link, serves, seconds / 10, payload, '-' + std::to_string(payload));
    }
  }
}
