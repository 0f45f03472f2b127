// What the codec and the ICRC cost a packet. The argument is the payload's size.
#include <benchmark/benchmark.h>

#include <vector>

#include "wire/icrc.h"

namespace roceway::wire {
namespace {

struct Sample {
  explicit Sample(const benchmark::State& state)
      : payload(static_cast<std::size_t>(state.range(0)), std::byte{0x5a}),
        packet{.opcode = Opcode::kWriteOnly, .payload = payload},
        datagram(encoded_size(packet)) {
    Writer out{datagram.data()};
    encode(flow, 0, packet, out);
  }

  Flow flow{{IpAddress::parse("192.0.2.1").value(), 49'152},
            {IpAddress::parse("192.0.2.2").value(), kRocePort}};
  std::vector<std::byte> payload;
  Packet packet;
  std::vector<std::byte> datagram;
};

void encode_packet(benchmark::State& state) {
  Sample sample{state};
  for ([[maybe_unused]] const auto iteration : state) {
    Writer out{sample.datagram.data()};
    encode(sample.flow, 0, sample.packet, out);
    benchmark::ClobberMemory();
  }
  state.SetBytesProcessed(state.iterations() * state.range(0));
}
BENCHMARK(encode_packet)->Arg(8)->Arg(1024)->Arg(4096);

void decode_packet(benchmark::State& state) {
  Sample sample{state};
  for ([[maybe_unused]] const auto iteration : state) {
    benchmark::DoNotOptimize(decode(sample.datagram, sample.packet));
  }
}
BENCHMARK(decode_packet)->Arg(8);

void check_icrc(benchmark::State& state, std::uint16_t likely_id) {
  const Sample sample{state};
  for ([[maybe_unused]] const auto iteration : state) {
    benchmark::DoNotOptimize(verify_icrc(sample.flow, likely_id, sample.datagram));
  }
  state.SetBytesProcessed(state.iterations() * state.range(0));
}
BENCHMARK_CAPTURE(check_icrc, id_guessed, 0)->Arg(8)->Arg(1024)->Arg(4096);
BENCHMARK_CAPTURE(check_icrc, id_solved, 1)->Arg(8)->Arg(1024)->Arg(4096);

}  // namespace
}  // namespace roceway::wire
