// Rails that fail and heal at random points of whatever is going on.
#pragma once

#include <array>
#include <cstdlib>
#include <random>

#include "test/endpoint/node.h"

namespace roceway::endpoint {

// The variable SCHEDULES asks for more than the tests run by themselves.
inline std::uint64_t schedule_count(std::uint64_t usual) {
  const char* const text = std::getenv("SCHEDULES");
  return text != nullptr ? std::strtoull(text, nullptr, 10) : usual;
}

// A fault starts at some packet, so that it may hit any step of a protocol, and ends after some
// time: too short to be noticed, just long enough, or long. All rails may be down at once.
class FickleRails {
 public:
  FickleRails(sim::Network& net, std::uint64_t seed) : net_{net}, random_{seed} {
    net.filter = [this](sim::Frame& frame) { return passes(frame); };
    draw_countdown();
  }

 private:
  enum class Fault : std::uint8_t { kSilent, kSilentOneWay, kSilentOtherWay, kNarrow, kCount };
  struct State {
    Fault fault = Fault::kSilent;
    Instant until{};
  };

  void draw_countdown() { countdown_ = 1 + random_() % (std::uint64_t{4} << random_() % 9); }

  bool passes(const sim::Frame& frame) {
    State& rail = rails_.at(rail_of(frame));
    if (net_.now() >= rail.until && faults_left_ != 0 && --countdown_ == 0) {
      --faults_left_;
      draw_countdown();
      rail.fault = static_cast<Fault>(random_() % static_cast<unsigned>(Fault::kCount));
      rail.until =
          net_.now() + 1ms * static_cast<int>(random_() % (std::uint64_t{40} << random_() % 7));
    }
    if (net_.now() >= rail.until) return true;
    if (rail.fault == Fault::kNarrow) return frame.data.size() < 1400;
    const bool upwards = frame.source.ip.bytes()[3] < frame.destination.ip.bytes()[3];
    return rail.fault != Fault::kSilent && upwards == (rail.fault == Fault::kSilentOneWay);
  }

  sim::Network& net_;
  std::mt19937_64 random_;
  std::array<State, 3> rails_{};
  std::uint64_t countdown_ = 0;
  unsigned faults_left_ = 6;
};

}  // namespace roceway::endpoint
