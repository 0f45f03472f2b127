// Roceway's counters, read as any tool would: through MPI_T. Under --stock the checks do nothing.
#pragma once

#include <vector>

#include "test/mpi/harness/check.h"

namespace roceway::mpi_test {

// Totals count from this call. Fails if there are no counters, which means that another PML was
// selected.
void open_counters();
void close_counters();

// A counter's value. It must not be asked for under --stock.
long long counter(const char* name, Place place = Place{});

bool has_used_a_nic();

// The counters at one moment.
class Tally {
 public:
  Tally();

  // How much a counter has risen since that moment. It must not be asked for under --stock.
  [[nodiscard]] long long rise(const char* name, Place place = Place{}) const;

  void expect_rise(const char* name, long long amount, Place place = Place{}) const;
  void expect_rise_of_at_least(const char* name, long long amount, Place place = Place{}) const;

 private:
  std::vector<long long> values_;
};

}  // namespace roceway::mpi_test
