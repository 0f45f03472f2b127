#include "check/probe/probe.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "wire/packet.h"

namespace roceway::check {
namespace {

constexpr std::byte kPadding{0xa5};

}  // namespace

void Probe::encode(MutableBytes datagram) const noexcept {
  std::fill(datagram.begin(), datagram.end(), kPadding);
  Writer out{datagram.data()};
  out.big_endian<1>(static_cast<std::uint8_t>(kind));
  out.big_endian<8>(token);
  out.big_endian<4>(batch);
  out.big_endian<4>(number);
  out.big_endian<2>(count);
  out.big_endian<1>(traffic_class);
  out.big_endian<3>(static_cast<std::uint32_t>(queue_pair.qpn));
  out.big_endian<3>(queue_pair.first_psn.value());
  out.big_endian<1>(queue_pair.max_reads);
  out.big_endian<1>(queue_pair.extensions);
  out.big_endian<3>(queue_pair.window >> 8);
  out.big_endian<2>(mtu);
  out.big_endian<2>(engine_port);
  out.big_endian<1>(roce_v1 ? 1 : 0);
  out.big_endian<4>(static_cast<std::uint32_t>(rkey));
  out.big_endian<8>(address);
}

std::optional<Probe> Probe::decode(Bytes datagram) noexcept {
  Reader in{datagram};
  Probe probe;
  probe.kind = Kind{in.big_endian<1>()};
  probe.token = in.big_endian<8>();
  probe.batch = in.big_endian<4>();
  probe.number = in.big_endian<4>();
  probe.count = in.big_endian<2>();
  probe.traffic_class = in.big_endian<1>();
  probe.queue_pair.qpn = Qpn{in.big_endian<3>()};
  probe.queue_pair.first_psn = Psn{in.big_endian<3>()};
  probe.queue_pair.max_reads = in.big_endian<1>();
  probe.queue_pair.extensions = in.big_endian<1>();
  probe.queue_pair.window = in.big_endian<3>() << 8;
  probe.mtu = in.big_endian<2>();
  probe.engine_port = in.big_endian<2>();
  probe.roce_v1 = in.big_endian<1>() != 0;
  probe.rkey = Rkey{in.big_endian<4>()};
  probe.address = in.big_endian<8>();
  const Bytes padding = in.rest();
  const bool intact =
      std::all_of(padding.begin(), padding.end(), [](std::byte byte) { return byte == kPadding; });
  const bool is_mtu =
      std::has_single_bit(probe.mtu) && probe.mtu >= wire::kMinMtu && probe.mtu <= wire::kMaxMtu;
  const bool sensible = probe.kind <= Kind::kMessageCount &&
                        (probe.kind != Kind::kFill || probe.number < kMostFills) &&
                        (probe.kind != Kind::kEcho || probe.number < kFlows) &&
                        (is_mtu || (probe.mtu == 0 && probe.kind != Kind::kConnect));
  return in.ok() && intact && sensible ? std::optional{probe} : std::nullopt;
}

std::optional<Probe> ProbeCounter::on_probe(Probe probe, std::uint8_t traffic_class) noexcept {
  if (probe.kind == Probe::Kind::kEcho) {
    if (std::exchange(echo_batch_, probe.batch) != probe.batch) echoes_ = 0;
    echoes_ |= std::uint64_t{1} << probe.number;
    probe.kind = Probe::Kind::kAnswer;
    probe.address = echoes_;
    return probe;
  }
  // A batch starts with the count of number 0, which is answered before any fill goes out. So a
  // straggler of an earlier batch counts for nothing.
  if (probe.kind == Probe::Kind::kCount && probe.number == 0 && probe.batch != batch_ &&
      probe.batch != earlier_batch_) {
    earlier_batch_ = std::exchange(batch_, probe.batch);
    fills_.reset();
  }
  if (probe.batch != batch_) return std::nullopt;
  if (probe.kind == Probe::Kind::kFill) {
    fills_[probe.number] = true;
    return std::nullopt;
  }
  probe.kind = Probe::Kind::kAnswer;
  probe.count = static_cast<std::uint32_t>(fills_.count());
  probe.traffic_class = traffic_class;
  return probe;
}

}  // namespace roceway::check
