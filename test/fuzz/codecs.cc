// The targets for parsers that have no state, and libFuzzer's entry points.
//   fuzz --list
//   fuzz --target=NAME CORPUS_FOLDER [LIBFUZZER_OPTION]...
#include <algorithm>
#include <cstdio>
#include <string_view>

#include "base/error.h"
#include "check/archive.h"
#include "check/probe/probe.h"
#include "check/results.h"
#include "diagnosis/verdict.h"
#include "endpoint/control.h"
#include "endpoint/send/software_rma.h"
#include "endpoint/ud/datagram.h"
#include "protocol/peer/worker_address.h"
#include "test/diagnosis/states.h"
#include "test/fuzz/target.h"
#include "wire/ack_extension.h"
#include "wire/icrc.h"

namespace roceway::fuzz {
namespace {

using Seeds = std::vector<Data>;

const Data& filler() {
  static const Data bytes(64, std::byte{7});
  return bytes;
}

bool lies_within(Bytes part, Bytes whole) {
  return part.empty() ||
         (part.data() >= whole.data() && part.data() + part.size() <= whole.data() + whole.size());
}

// What is accepted can be written again, and from then on reading and writing change nothing.
template <typename Decode, typename Encode>
bool round_trip(Bytes input, Decode decode, Encode encode) {
  const auto first = decode(input);
  if (!first) return false;
  const Data written = encode(*first);
  const auto second = decode(written);
  require(second && encode(*second) == written);
  return true;
}

// Turns a decoder that refuses by throwing into one that returns nothing.
template <typename Decode>
auto or_nothing(Decode decode) {
  return [decode](Bytes input) -> std::optional<decltype(decode(input))> {
    try {
      return decode(input);
    } catch (const Error&) {
      return std::nullopt;
    }
  };
}

template <typename Message>
Data write_message(const Message& message) {
  return encoded([&message](std::byte* out) { return message.encode(out); });
}

wire::Flow flow() {
  return {{*IpAddress::parse("10.0.0.1"), 1}, {*IpAddress::parse("10.0.0.2"), 2}};
}

Data write_packet(const wire::Packet& packet) {
  return encoded([&packet](std::byte* start) {
    Writer out{start};
    wire::encode(flow(), 3, packet, out);
    return out.size();
  });
}

bool packet(Bytes input) {
  const auto decode = [](Bytes bytes) -> std::optional<wire::Packet> {
    wire::Packet packet;
    if (!wire::decode(bytes, packet)) return std::nullopt;
    require(lies_within(packet.payload, bytes) && wire::encoded_size(packet) == bytes.size());
    static_cast<void>(wire::verify_icrc(flow(), 0, bytes));
    require(wire::verify_icrc(flow(), 0, write_packet(packet)) == 3);
    return packet;
  };
  return round_trip(input, decode, write_packet);
}

Seeds packet_seeds() {
  return {write_packet({.payload = filler()}), write_packet({.opcode = wire::Opcode::kReadRequest}),
          write_packet(wire::congestion_notification(Qpn{5}))};
}

Data write_extension(const wire::AckExtension& extension) {
  wire::AckExtension::Encoded storage;
  const Bytes bytes = extension.encode(storage);
  return {bytes.begin(), bytes.end()};
}

endpoint::Address sample_address() {
  endpoint::Address address{.port = 24'791, .contacts = {}, .host = "h1"};
  for (const char* const ip : {"10.0.0.1", "fd00::1"}) {
    address.contacts.push_back({*IpAddress::parse(ip), 1024});
  }
  return address;
}

Data write_address(const endpoint::Address& address) {
  Data data(endpoint::Address::kSize);
  address.encode(std::span<std::byte, endpoint::Address::kSize>{data});
  return data;
}

bool address(Bytes input) {
  // UCT hands over as many bytes as were published.
  if (input.size() != endpoint::Address::kSize) return false;
  const auto decode = [](Bytes bytes) {
    return endpoint::Address::decode(bytes, bytes.first(endpoint::Address::kHostSize));
  };
  return round_trip(input, or_nothing(decode), write_address);
}

bool introduction(Bytes input) {
  const auto address = endpoint::Address::from_introduction({}, input);
  require(!address || endpoint::Address::from_introduction({}, address->introduction()));
  return address.has_value();
}

bool control(Bytes input) {
  const auto message = endpoint::ControlMessage::decode(input);
  require(!message || lies_within(message->introduction, input));
  return round_trip(input, endpoint::ControlMessage::decode,
                    write_message<endpoint::ControlMessage>);
}

Seeds control_seeds() {
  using Kind = endpoint::ControlMessage::Kind;
  const Data introduction = sample_address().introduction();
  return {write_message(endpoint::ControlMessage{.mtu = 256, .introduction = introduction}),
          write_message(endpoint::ControlMessage{.kind = Kind::kRequest, .mtu = 1024}),
          write_message(endpoint::ControlMessage{.kind = Kind::kClose})};
}

bool datagram(Bytes input) {
  if (const auto one = endpoint::Datagram::decode(input)) {
    const endpoint::Fragment& piece = one->fragment;
    require(lies_within(piece.data, input));
    require(piece.data.empty() || piece.offset + piece.data.size() <= piece.total);
  }
  return round_trip(input, endpoint::Datagram::decode, write_message<endpoint::Datagram>);
}

Seeds datagram_seeds() {
  return {write_message(endpoint::Datagram{.mtu = 1024}),
          write_message(endpoint::Datagram{
              .mtu = 1024, .numbered = true, .fragment = {.total = 128, .data = filler()}})};
}

Data write_software_rma(const endpoint::SoftwareRma& software_rma) {
  Data data(software_rma.size());
  software_rma.encode(data.data());
  return data;
}

// The key and the address count from those of a region, so that the fuzzer gets past the key.
bool software_rma(Bytes input) {
  struct Counting final : Random {
    std::uint64_t next() noexcept override { return mix(++count); }
    std::uint64_t count = 0;
  } random;
  auto software_rma = input.size() >= endpoint::kMessageHeaderSize
                          ? endpoint::SoftwareRma::decode(input)
                          : std::nullopt;
  if (!software_rma) return false;
  engine::KeyTable keys{random};
  Data memory(256);
  const Rkey key = keys.register_memory(memory, device::Access::kAll).value().rkey;
  const bool has_key = software_rma->key == Rkey{};
  software_rma->key =
      Rkey{static_cast<std::uint32_t>(software_rma->key) ^ static_cast<std::uint32_t>(key)};
  software_rma->address += address_of(memory.data());
  using Kind = endpoint::Operation::Kind;
  if (software_rma->kind == Kind::kWrite) {
    static_cast<void>(software_rma->write(keys));
  } else if (software_rma->kind == Kind::kRead) {
    const Bytes read = software_rma->read(keys).value_or(Bytes{});
    require(lies_within(read, memory) && (has_key || read.empty()));
  } else if (software_rma->width != 0) {
    require(!software_rma->apply(keys) || has_key);
  }
  require(has_key || memory == Data(256));
  return true;
}

Seeds software_rma_seeds() {
  using Kind = endpoint::Operation::Kind;
  return {write_software_rma({.data = filler()}),
          write_software_rma({.kind = Kind::kRead, .operand = 64}),
          write_software_rma({.kind = Kind::kFetchAdd, .width = 8, .operand = 1})};
}

Data write_probe(const check::Probe& probe) {
  Data data(check::Probe::kSize + 8);
  probe.encode(data);
  return data;
}

template <typename T>
bool archive(Bytes input) {
  return round_trip(input, or_nothing([](Bytes bytes) { return check::load<T>(bytes, "h1"); }),
                    check::save<T>);
}

Seeds check_seeds() {
  check::HostInfo host;
  host.name = "h1";
  host.rails.resize(1);
  return {check::save(host), check::save(check::HostResults{{1, check::Measurement{}}, {}}),
          check::save(check::Plan{2, {0, 1}, {{}}})};
}

// Any states that are accepted can be judged.
bool rank_states(Bytes input) {
  const auto job = diagnosis::decode_job(input, 3);
  if (job) require(!diagnosis::lines_of(diagnosis::judge(*job), "").empty());
  return job.has_value();
}

constexpr std::array kTargets{
    Target{"rank_states", rank_states,
           [] { return Seeds{diagnosis::encode(diagnosis::make_ring(3))}; }},
    Target{"packet", packet, packet_seeds},
    Target{
        "ack_extension",
        [](Bytes input) { return round_trip(input, wire::AckExtension::decode, write_extension); },
        [] {
          return Seeds{write_extension({.range_count = 2, .ranges = {{{1, 3}, {5, 6}}}})};
        }},
    Target{"address", address, [] { return Seeds{write_address(sample_address())}; }},
    Target{"introduction", introduction, [] { return Seeds{sample_address().introduction()}; }},
    Target{"control", control, control_seeds},
    Target{"datagram", datagram, datagram_seeds},
    Target{"software_rma", software_rma, software_rma_seeds},
    Target{"worker_address",
           [](Bytes input) {
             return round_trip(
                 input, or_nothing(protocol::WorkerAddress::decode),
                 [](const protocol::WorkerAddress& address) { return address.encode(); });
           },
           [] { return Seeds{protocol::WorkerAddress{}.encode()}; }},
    Target{"probe",
           [](Bytes input) { return round_trip(input, check::Probe::decode, write_probe); },
           [] { return Seeds{write_probe({})}; }},
    Target{"check_results",
           [](Bytes input) {
             const std::array accepted{archive<check::HostInfo>(input),
                                       archive<check::HostResults>(input),
                                       archive<check::Plan>(input)};
             return std::count(accepted.begin(), accepted.end(), true) != 0;
           },
           check_seeds}};

const Target* chosen = nullptr;

void plant_seeds(const Target& target, const std::string& folder) {
  unsigned number = 0;
  for (const Data& seed : target.seeds()) {
    if (!target.run(seed)) {
      std::fprintf(stderr, "%s refuses its seed %u\n", target.name, number);
      std::exit(1);
    }
    // `folder` may be a file instead: an input to run again.
    std::FILE* const file = std::fopen((folder + "/seed" + std::to_string(number++)).c_str(), "w");
    if (file == nullptr) continue;
    std::fwrite(seed.data(), 1, seed.size(), file);
    std::fclose(file);
  }
}

void start(std::span<char*> arguments) {
  const std::string first = arguments.size() > 1 ? arguments[1] : "";
  for (const auto targets : {std::span<const Target>{kTargets}, stateful_targets()}) {
    for (const Target& target : targets) {
      if (first == "--list") std::puts(target.name);
      if (first == std::string{"--target="} + target.name) chosen = &target;
    }
  }
  if (chosen == nullptr || arguments.size() < 3) std::exit(first == "--list" ? 0 : 2);
  plant_seeds(*chosen, arguments[2]);
}

}  // namespace
}  // namespace roceway::fuzz

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  roceway::fuzz::start({*argv, static_cast<std::size_t>(*argc)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  roceway::fuzz::chosen->run(std::as_bytes(std::span{data, size}));
  return 0;
}
// NOLINTEND(readability-identifier-naming)
