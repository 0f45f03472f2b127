#include "test/mpi/harness/counters.h"

#include <mpi.h>

#include <array>
#include <string>
#include <string_view>

#include "test/mpi/harness/options.h"

namespace roceway::mpi_test {
namespace {

constexpr std::string_view kPrefix = "pml_roceway_";

struct Variable {
  std::string name;
  MPI_T_pvar_handle handle;
};

MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
std::vector<Variable> variables;

void open_if_ours(int index) {
  std::array<char, 256> text{};
  int length = static_cast<int>(text.size());
  int verbosity = 0;
  int kind = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_T_enum values = MPI_T_ENUM_NULL;
  int binding = 0;
  int read_only = 0;
  int continuous = 0;
  int atomic = 0;
  // The variables of components that were not selected are still listed, but give an error.
  const int result =
      MPI_T_pvar_get_info(index, text.data(), &length, &verbosity, &kind, &type, &values, nullptr,
                          nullptr, &binding, &read_only, &continuous, &atomic);
  const std::string_view name = text.data();
  if (result != MPI_SUCCESS || !name.starts_with(kPrefix)) {
    return;
  }
  const Context context{"%s", text.data()};
  CHECK(type == MPI_UNSIGNED_LONG_LONG);
  CHECK(kind == MPI_T_PVAR_CLASS_COUNTER || kind == MPI_T_PVAR_CLASS_LEVEL);
  CHECK_EQ(binding, MPI_T_BIND_NO_OBJECT);
  CHECK(read_only != 0 && continuous != 0);
  MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
  int count = 0;
  CHECK_EQ(MPI_T_pvar_handle_alloc(session, index, nullptr, &handle, &count), MPI_SUCCESS);
  CHECK_EQ(count, 1);
  variables.push_back({std::string{name.substr(kPrefix.size())}, handle});
}

std::size_t index_of(const char* name, Place place) {
  for (std::size_t index = 0; index < variables.size(); ++index) {
    if (variables[index].name == name) {
      return index;
    }
  }
  fail(place, "there is no counter %s", name);
}

long long value_of(const Variable& variable) {
  unsigned long long value = 0;
  CHECK_EQ(MPI_T_pvar_read(session, variable.handle, &value), MPI_SUCCESS);
  return static_cast<long long>(value);
}

}  // namespace

void open_counters() {
  // Open MPI keeps one thread level for MPI and MPI_T, which the later call sets.
  int level = 0;
  MPI_Query_thread(&level);
  CHECK_EQ(MPI_T_init_thread(level, &level), MPI_SUCCESS);
  CHECK_EQ(MPI_T_pvar_session_create(&session), MPI_SUCCESS);
  if (options().stock) {
    return;
  }
  int count = 0;
  MPI_T_pvar_get_num(&count);
  for (int index = 0; index < count; ++index) {
    open_if_ours(index);
  }
  check(!variables.empty(), "Roceway is the PML, and has its counters");
}

void close_counters() {
  for (Variable& variable : variables) {
    MPI_T_pvar_handle_free(session, &variable.handle);
  }
  variables.clear();
  MPI_T_pvar_session_free(&session);
  MPI_T_finalize();
}

long long counter(const char* name, Place place) {
  return value_of(variables[index_of(name, place)]);
}

bool has_used_a_nic() { return !options().stock && counter("nic_bytes_received") > 0; }

Tally::Tally() {
  for (const Variable& variable : variables) {
    values_.push_back(value_of(variable));
  }
}

long long Tally::rise(const char* name, Place place) const {
  return counter(name, place) - values_[index_of(name, place)];
}

void Tally::expect_rise(const char* name, long long amount, Place place) const {
  if (!options().stock && rise(name, place) != amount) {
    fail(place, "%s rose by %lld, not by %lld", name, rise(name), amount);
  }
}

void Tally::expect_rise_of_at_least(const char* name, long long amount, Place place) const {
  if (!options().stock && rise(name, place) < amount) {
    fail(place, "%s rose by %lld, less than %lld", name, rise(name), amount);
  }
}

}  // namespace roceway::mpi_test
