#include "test/mpi/harness/random.h"

#include <cstring>

namespace roceway::mpi_test {

Bytes pattern(std::size_t size, int seed) {
  Random random{static_cast<std::uint64_t>(seed)};
  Bytes bytes(size + sizeof(std::uint64_t));
  for (std::size_t at = 0; at < size; at += sizeof(std::uint64_t)) {
    const std::uint64_t word = random.next();
    std::memcpy(&bytes[at], &word, sizeof word);
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace roceway::mpi_test
