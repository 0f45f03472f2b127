// Numbers and payloads that every rank can derive from a seed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace roceway::mpi_test {

using Bytes = std::vector<unsigned char>;

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_{seed} { state_ = next(); }

  // SplitMix64.
  std::uint64_t next() {
    state_ += 0x9e3779b97f4a7c15;
    std::uint64_t bits = state_;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  int below(int bound) { return static_cast<int>(next() % static_cast<std::uint64_t>(bound)); }

 private:
  std::uint64_t state_;
};

// A shorter pattern of the same seed is a prefix of a longer one.
Bytes pattern(std::size_t size, int seed);

}  // namespace roceway::mpi_test
