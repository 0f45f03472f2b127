#include "endpoint/rc/striping.h"

#include <algorithm>
#include <array>
#include <limits>

namespace roceway::endpoint {
namespace {

constexpr std::size_t kFirstRoom = std::size_t{64} << 10;
// The smallest share is this size times the number of stripes. Eight stripes then each send at
// least one full batch of packets.
constexpr std::size_t kSmallestShare = std::size_t{8} << 10;
constexpr std::size_t kGrain = 4096;
// A rate covers at most this much busy time, and is forgotten after being idle for kStale.
constexpr Duration kMemory = 40ms;
constexpr Duration kStale = 10s;
// A transfer waits for the slowest share. So a much slower rail gets less than its rate would earn
// it.
constexpr double kMuchSlower = 0.5;
constexpr double kCaution = 0.75;

}  // namespace

void Rate::on_posted(Instant now, std::size_t bytes) noexcept {
  if (in_flight_ == 0) since_ = now;
  in_flight_ += bytes;
}

void Rate::on_carried(Instant now, std::size_t bytes) noexcept {
  in_flight_ -= bytes;
  total_ += bytes;
  bytes_ += static_cast<double>(bytes);
  busy_ += std::max<Duration>(now - since_, 1ns);
  since_ = std::max(since_, now);
  if (busy_ < kMemory) return;
  bytes_ *= static_cast<double>(kMemory.count()) / 2 / static_cast<double>(busy_.count());
  busy_ = kMemory / 2;
}

void Rate::forget_if_stale(Instant now) noexcept {
  if (in_flight_ == 0 && now - since_ > kStale) *this = Rate{};
}

double Rate::value() const noexcept {
  return total_ != 0 ? bytes_ / static_cast<double>(busy_.count()) : 0;
}

double Rate::backlog(Instant now) const noexcept {
  if (in_flight_ == 0) return 0;
  // At least half of the bytes count as backlog: if more should have gone and no completion has
  // come, the rail is slower than it seemed.
  const double gone = value() * static_cast<double>((now - since_).count());
  return std::max(static_cast<double>(in_flight_) - gone, static_cast<double>(in_flight_) / 2);
}

std::size_t Rate::room() const noexcept {
  if (measured()) return std::numeric_limits<std::size_t>::max();
  const std::size_t limit = std::max(kFirstRoom, total_);
  return limit - std::min(limit, in_flight_);
}

void divide(Instant now, std::size_t size, std::span<Rate* const> rates,
            std::span<std::size_t> shares) noexcept {
  const std::size_t count = rates.size();
  double best = 1e-9;
  for (Rate* const rate : rates) {
    rate->forget_if_stale(now);
    best = std::max(best, rate->value());
  }
  // A lane of which nothing is known is hoped to be the best, within its room.
  std::array<double, kMostStripes> speeds{};
  for (std::size_t i = 0; i < count; ++i) {
    const double own = rates[i]->value();
    speeds[i] = own == 0 ? (rates[i]->room() != 0 ? best : 0)
                         : own * (own < kMuchSlower * best ? kCaution : 1);
  }
  // Lanes whose share would be too small drop out, one by one.
  std::array<double, kMostStripes> fair{};
  std::size_t largest = count;
  for (bool settled = false; !settled;) {
    double work = static_cast<double>(size);
    double speed = 0;
    for (std::size_t i = 0; i < count; ++i) {
      work += speeds[i] != 0 ? rates[i]->backlog(now) : 0;
      speed += speeds[i];
    }
    std::size_t least = largest = count;
    for (std::size_t i = 0; i < count; ++i) {
      fair[i] = speeds[i] != 0 ? speeds[i] * work / speed - rates[i]->backlog(now) : 0;
      if (speeds[i] == 0) continue;
      if (least == count || fair[i] < fair[least]) least = i;
      if (largest == count || fair[i] >= fair[largest]) largest = i;
    }
    settled = least == largest || fair[least] >= static_cast<double>(kSmallestShare * count);
    if (!settled) speeds[least] = 0;
  }
  std::size_t left = size;
  for (std::size_t i = 0; i < count; ++i) {
    shares[i] = i != largest ? static_cast<std::size_t>(fair[i]) / kGrain * kGrain : 0;
    left -= shares[i];
  }
  if (largest != count) shares[largest] = left;
  for (std::size_t i = 0; i < count; ++i) shares[i] = std::min(shares[i], rates[i]->room());
}

}  // namespace roceway::endpoint
