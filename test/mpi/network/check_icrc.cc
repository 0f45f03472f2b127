// Checks the ICRC of every frame in a capture (pcap, Ethernet, this machine's byte order).
#include <array>
#include <cstdio>
#include <exception>
#include <fstream>
#include <stdexcept>

#include "test/mpi/network/icrc.h"

namespace roceway::mpi_test {
namespace {

constexpr std::uint32_t kMicrosecondMagic = 0xa1b2c3d4;
constexpr std::uint32_t kNanosecondMagic = 0xa1b23c4d;
constexpr std::uint32_t kEthernet = 1;
constexpr std::streamsize kEthernetHeaderSize = 14;

template <typename Container>
bool read_into(std::ifstream& file, Container& container) {
  const auto size = static_cast<std::streamsize>(container.size() * sizeof container[0]);
  return file.read(reinterpret_cast<char*>(container.data()), size).good();
}

bool has_right_icrc(std::vector<unsigned char> packet) {
  // Ethernet pads short frames, so the UDP length tells where the packet ends.
  const std::size_t udp = ip_header_size(packet);
  const std::size_t end = udp + packet.at(udp + 4) * std::size_t{256} + packet.at(udp + 5);
  std::uint32_t sent = 0;
  for (std::size_t byte = 1; byte <= 4; ++byte) {
    sent = sent << 8 | packet.at(end - byte);
  }
  packet.resize(end - 4);
  return sent == reference_icrc(packet);
}

bool check_capture(const char* path) {
  std::ifstream file{path, std::ios::binary};
  std::array<std::uint32_t, 6> header{};
  if (!read_into(file, header) || header[5] != kEthernet ||
      (header[0] != kMicrosecondMagic && header[0] != kNanosecondMagic)) {
    throw std::runtime_error{"not a pcap file of Ethernet frames"};
  }
  int frames = 0;
  int wrong = 0;
  for (std::array<std::uint32_t, 4> record{}; read_into(file, record);) {
    ++frames;
    file.ignore(kEthernetHeaderSize);
    std::vector<unsigned char> packet(record[2] - static_cast<std::size_t>(kEthernetHeaderSize));
    if (!read_into(file, packet) || !has_right_icrc(packet)) {
      ++wrong;
      std::printf("frame %d has a wrong ICRC\n", frames);
    }
  }
  std::printf("%d frames, %d wrong\n", frames, wrong);
  return frames > 0 && wrong == 0;
}

}  // namespace
}  // namespace roceway::mpi_test

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: check_icrc CAPTURE\n", stderr);
    return 2;
  }
  try {
    return roceway::mpi_test::check_capture(argv[1]) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", argv[1], error.what());
    return 1;
  }
}
