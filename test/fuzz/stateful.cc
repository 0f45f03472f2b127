// The targets for what acts on its input: the engine's queue pairs, a transport's datagrams, and
// the protocol's records. All run on the simulated network, and take the place of a peer that is
// already connected.
#include <sys/mman.h>

#include "device/engine/engine.h"
#include "endpoint/transport.h"
#include "protocol/rma/service.h"
#include "protocol/rma/window.h"
#include "protocol/worker.h"
#include "test/device/station.h"
#include "test/fuzz/target.h"
#include "test/sim/network.h"
#include "wire/icrc.h"

namespace roceway::fuzz {
namespace {

using device::Access;
using device::WorkKind;

// An input is a run of parts, each behind its 16-bit length.
template <typename Take>
void for_each_part(Bytes input, Take take) {
  Reader in{input};
  for (int count = 0; count < 16; ++count) {
    const Bytes part = in.bytes(in.big_endian<2>());
    if (!in.ok()) return;
    take(part);
  }
}

template <typename Write>
void add_part(Data& input, Write write) {
  const Data part = encoded([&write](std::byte* start) {
    Writer out{start + 2};
    write(out);
    Writer{start}.big_endian<2>(out.size());
    return out.size() + 2;
  });
  input.insert(input.end(), part.begin(), part.end());
}

struct Node {
  explicit Node(sim::Network& network) : host{network.add_host()} {}

  sim::Host& host;
  fabric::Port port = host.open_port(0, host.counters);
  engine::KeyTable keys{host.random()};
  engine::Engine engine{*port.socket, keys, host, host.random(), host.counters};
  test::Station station{engine, host.ip(), 256};
};

// The secrets are filled in: PSNs count from the first, and the key and address from a region's.
// The low bits of the queue pair's number choose whose PSN, and which region.
bool queue_pair(Bytes input) {
  sim::Network network{{.mtu = 256}};
  Node node{network};
  Node peer{network};
  const test::Connection ends = test::connect(node.station, peer.station);
  const Data secret = test::pattern(700, 0x5ec2e7);
  test::Buffer& open = node.station.add(Data(700));
  test::Buffer& closed = node.station.add(secret, Access::kLocalWrite);
  for (int i = 0; i < 2; ++i)
    require(node.engine.post_receive(node.station.add(Data(600)).receive()));
  const std::array requests{node.station.add(Data(600)).request(WorkKind::kSend),
                            node.station.add(Data(600)).request(WorkKind::kRead, open),
                            node.station.add(Data(8)).request(WorkKind::kFetchAdd, open)};
  require(ends.a->post_send(requests) == requests.size());
  node.host.step = [&node] { return node.station.poll(node.host.now()); };
  node.host.add_wakeups = [&node](Wakeups& wakeups) { node.engine.add_wakeups(wakeups); };
  network.filter = [&secret](sim::Frame& frame) {
    wire::Packet packet;
    require(wire::decode(frame.data, packet));
    require(packet.payload.size() < 64 ||
            memmem(secret.data(), secret.size(), packet.payload.data(), 64) == nullptr);
    return false;
  };

  const wire::Flow flow{{peer.host.ip(), peer.engine.port()}, {node.host.ip(), node.engine.port()}};
  for_each_part(input, [&](Bytes part) {
    network.run_for(100us);
    wire::Packet packet;
    if (!wire::decode(part, packet)) return;
    const auto choice =
        static_cast<std::uint32_t>(std::exchange(packet.destination, ends.a->info().qpn));
    packet.psn = ((choice & 1) != 0 ? ends.a : ends.b)->info().first_psn + packet.psn.value();
    const test::Buffer& region = (choice & 2) != 0 ? closed : open;
    packet.rkey = region.rkey;
    packet.address += address_of(region.data.data());
    Data datagram(wire::encoded_size(packet));
    Writer out{datagram.data()};
    wire::encode(flow, 0, packet, out);
    network.inject({flow.source, flow.destination, std::move(datagram)});
  });
  network.run_for(2ms);
  require(closed.data == secret);
  const Counters& counters = node.host.counters;
  return counters.packets_received.value() != 0 && node.station.failures.empty() &&
         counters.dropped_icrc.value() + counters.dropped_stray.value() == 0;
}

std::vector<Data> queue_pair_seeds() {
  using wire::Opcode;
  const Data full(256);
  const Bytes some = Bytes{full}.first(88);
  wire::AckExtension::Encoded storage;
  const Bytes extension = wire::AckExtension{}.encode(storage);
  const auto seed = [](std::initializer_list<wire::Packet> packets) {
    Data input;
    for (const wire::Packet& packet : packets) {
      add_part(input, [&packet](Writer& out) { wire::encode({}, 0, packet, out); });
    }
    return input;
  };
  const Qpn answer{1};
  return {seed({{.opcode = Opcode::kSendFirst, .payload = full},
                {.opcode = Opcode::kSendLast, .psn = Psn{1}, .payload = some}}),
          seed({{.opcode = Opcode::kWriteLast, .psn = Psn{1}, .payload = some},
                {.opcode = Opcode::kWriteFirst, .length = 344, .payload = full}}),
          seed({{.opcode = Opcode::kReadRequest, .length = 600},
                {.opcode = Opcode::kFetchAdd, .psn = Psn{3}}}),
          seed({{.opcode = Opcode::kAcknowledge, .destination = answer, .payload = extension},
                {.opcode = Opcode::kAcknowledge,
                 .destination = answer,
                 .psn = Psn{2},
                 .payload = extension},
                {.opcode = Opcode::kReadResponseFirst,
                 .destination = answer,
                 .psn = Psn{3},
                 .payload = full}})};
}

struct End final : endpoint::Listener {
  explicit End(sim::Network& network) : host{network.add_host()} {
    host.step = [this] { return transport.progress() != 0; };
    host.add_wakeups = [this](Wakeups& wakeups) { transport.add_wakeups(wakeups); };
  }
  void on_message(std::uint8_t /*id*/, MutableBytes data) noexcept override {
    require(data.size() <= endpoint::kLargestBuffer);
  }
  void on_failure(endpoint::Connection& /*connection*/) noexcept override {}

  sim::Host& host;
  endpoint::Memory memory{host};
  endpoint::Transport transport{host.environment(), memory, *this};
};

// Datagrams and control messages with the tokens filled in, to a transport that has a message in
// flight. Its peer hears nothing more.
bool transport(Bytes input) {
  sim::Network network{{.mtu = 256}};
  End end{network};
  End peer{network};
  const endpoint::Address& to = end.transport.address();
  const endpoint::Address& from = peer.transport.address();
  endpoint::Connection& connection = end.transport.connect(from);
  require(network.run_until([&] { return connection.ready(); }, 1s));
  network.filter = [](sim::Frame& /*frame*/) { return false; };
  std::memset(connection.reserve(0, 1000), 0, 1000);
  connection.commit(1000);

  const wire::Flow flow{{peer.host.ip(), from.port}, {end.host.ip(), to.port}};
  for_each_part(input, [&](Bytes part) {
    if (part.size() < 20 || part.size() > wire::kMaxMtu) return;
    Data payload{part.begin(), part.end()};
    Writer tokens{&payload[4]};
    tokens.big_endian<8>(static_cast<std::uint64_t>(to.token));
    tokens.big_endian<8>(static_cast<std::uint64_t>(from.token));
    const wire::Packet packet{.opcode = wire::Opcode::kDatagram,
                              .destination = to.control_qpn,
                              .qkey = endpoint::DatagramPort::kKey,
                              .source = from.control_qpn,
                              .payload = payload};
    Data datagram(wire::encoded_size(packet));
    Writer out{datagram.data()};
    wire::encode(flow, 0, packet, out);
    network.inject({flow.source, flow.destination, std::move(datagram)});
    network.run_for(2ms);
  });
  const Counters& counters = end.host.counters;
  return !connection.failed() &&
         counters.dropped_malformed.value() + counters.dropped_stray.value() == 0;
}

std::vector<Data> transport_seeds() {
  using namespace endpoint;
  using Step = ControlMessage::Kind;
  const auto seed = [](const auto&... messages) {
    Data input;
    (add_part(input, [&](Writer& out) { out.take(messages.encode(out.position())); }), ...);
    return input;
  };
  const Data data(Fragment::kUnit);
  const auto piece = [&data](std::uint32_t number, std::uint16_t offset) {
    return Datagram{.mtu = 256,
                    .numbered = true,
                    .number = kFirstNumber + number,
                    .ack = {kFirstNumber + number, 1, kFirstNumber, 0ns, 8},
                    .fragment = {kFirstNumber, offset, 2 * Fragment::kUnit, data}};
  };
  return {seed(piece(1, Fragment::kUnit), piece(0, 0)),
          seed(ControlMessage{.kind = Step::kRequest, .mtu = 256, .lane = 1},
               ControlMessage{.kind = Step::kConfirm, .lane = 1},
               ControlMessage{.kind = Step::kClose, .lane = 1, .report = {kFirstNumber, 0}})};
}

// The memory is at a fixed address, which the records name, and with nothing mapped around it.
constexpr std::uint64_t kWindowAddress = 0x2000'0000'0000;
constexpr std::size_t kWindowSize = 4096;

std::byte* window_memory() {
  static void* const memory =
      mmap(reinterpret_cast<void*>(kWindowAddress), kWindowSize, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  require(memory != MAP_FAILED);
  return static_cast<std::byte*>(std::memset(memory, 0, kWindowSize));
}

struct Rank final : protocol::rma::Members {
  Rank(sim::Network& network, std::uint32_t rank)
      : host{network.add_host()},
        worker{host.environment(),
               {.name = protocol::make_name(0, rank),
                .job_size = 2,
                .on_fatal = [this](const std::string& /*text*/) { has_failed = true; },
                .shared_memory = false}} {
    host.step = [this] { return !has_failed && worker.progress(finished) != 0; };
    host.add_wakeups = [this](Wakeups& wakeups) {
      if (!has_failed) worker.keeper_client().add_wakeups(wakeups);
    };
  }
  protocol::Peer& peer(int /*rank*/) noexcept override { return *other; }
  void progress() noexcept override {}

  sim::Host& host;
  bool has_failed = false;
  List<protocol::Request> finished;
  protocol::Worker worker;
  protocol::Peer* other = nullptr;
};

// The rank that gets the records has a receive, a send and a window open.
bool records(Bytes input) {
  using namespace protocol;
  Data room(1000);
  Data large(200'000);
  Receive receive;
  Send send;
  Send greeting;
  sim::Network network{{}};
  Rank rank{network, 0};
  Rank peer{network, 1};
  rank.other = &rank.worker.add_peer(peer.worker.address(), false);
  peer.other = &peer.worker.add_peer(rank.worker.address(), false);
  static_cast<void>(rank.worker.one_sided().make_window(
      rank, {.ranks = 2, .memory = window_memory(), .size = kWindowSize}));
  receive.envelope = {0, kAny, 5};
  receive.payload = {room.data(), room.size()};
  send.payload = {large.data(), large.size()};
  send.peer = rank.other;
  greeting.peer = peer.other;
  static_cast<void>(rank.worker.post(receive) || rank.worker.post(send) ||
                    peer.worker.post(greeting));
  require(
      network.run_until([&] { return rank.host.counters.unexpected_messages.value() == 1; }, 1s));

  for_each_part(input, [&](Bytes part) {
    const auto pack = [](void* out, void* bytes) {
      Writer writer{static_cast<std::byte*>(out)};
      writer.raw(make_name(0, 1));
      writer.bytes(*static_cast<Bytes*>(bytes));
      return writer.size();
    };
    if (peer.has_failed || rank.has_failed) return;
    uct_ep_am_bcopy(peer.other->endpoints().messages.get(), record::kMessageId, pack, &part, 0);
    network.run_for(200us);
  });
  return !rank.has_failed;
}

std::vector<Data> record_seeds() {
  using namespace protocol;
  using record::Kind;
  const Data payload(16);
  const auto seed = [&payload](const auto& record, std::size_t more) {
    Data input;
    add_part(input, [&](Writer& out) {
      out.raw(record);
      out.bytes(Bytes{payload}.first(more));
    });
    return input;
  };
  Data fragmented;
  add_part(fragmented, [&](Writer& out) {
    out.raw(record::Header{Kind::kEager, record::kFragmented, 0, {0, 1, 5}});
    out.raw(std::uint64_t{2 * payload.size()});
    for (int part = 0; part < 2; ++part) {
      out.raw(record::Control{.kind = Kind::kEagerFragment, .size = payload.size()});
      out.bytes(payload);
    }
  });
  const rma::WindowId window{1};
  return {seed(record::Header{Kind::kEager, 0, 16, {0, 1, 5}}, 16),
          seed(record::Header{Kind::kRts, 0, 0, {0, 1, 5}}, 12),
          fragmented,
          seed(record::Control{.kind = Kind::kMailbox, .size = 1}, 0),
          seed(record::Control{.kind = Kind::kCts, .size = 100}, 0),
          seed(record::Control{.kind = Kind::kFin, .size = 200'000}, 0),
          seed(record::Control{.kind = Kind::kCredit, .size = 100}, 0),
          seed(rma::Fragment{.op = rma::Op::kSum,
                             .element = rma::Element::kInt32,
                             .window = window,
                             .address = kWindowAddress,
                             .length = 16,
                             .count = 1},
               16),
          seed(
              rma::WindowControl{
                  .what = rma::WindowControl::What::kArrived, .rank = 1, .window = window},
              0)};
}

constexpr std::array kTargets{Target{"queue_pair", queue_pair, queue_pair_seeds},
                              Target{"transport", transport, transport_seeds},
                              Target{"records", records, record_seeds}};

}  // namespace

std::span<const Target> stateful_targets() { return kTargets; }

}  // namespace roceway::fuzz
