// Operands of reductions whose sums every rank can work out.
#pragma once

#include <vector>

namespace roceway::mpi_test {

using Ints = std::vector<int>;

// Elements `first` to `first + count` of what the ranks from `low` to `high` have, summed.
inline Ints ints(int low, int high, int count, int first = 0) {
  Ints all(count);
  const int ranks = high - low + 1;
  const int base = 1000 * (low + high) * ranks / 2;
  int* const data = all.data();
  for (int i = 0; i < count; ++i) data[i] = base + (first + i) * ranks;
  return all;
}

}  // namespace roceway::mpi_test
