#include "test/mpi/harness/check.h"

#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace roceway::mpi_test {
namespace {

using Line = std::array<char, 256>;

thread_local std::vector<Line> contexts;

}  // namespace

Context::Context(const char* format, ...) {
  Line& line = contexts.emplace_back();
  std::va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(line.data(), line.size(), format, arguments);
  va_end(arguments);
}

Context::~Context() { contexts.pop_back(); }

void fail(Place place, const char* format, ...) {
  Line line{};
  std::va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(line.data(), line.size(), format, arguments);
  va_end(arguments);
  std::fprintf(stderr, "%s:%d: failed: %s\n", place.file, place.line, line.data());
  for (const Line& context : contexts) {
    std::fprintf(stderr, "  in %s\n", context.data());
  }
  // mpirun ends the other ranks. MPI_Abort would enter a library that has just misbehaved.
  std::_Exit(EXIT_FAILURE);
}

void check(bool holds, const char* text, Place place) {
  if (!holds) {
    fail(place, "%s", text);
  }
}

void check_equal(long long left, long long right, const char* text, Place place) {
  if (left != right) {
    fail(place, "%s, with %lld and %lld", text, left, right);
  }
}

void check_at_most(long long left, long long right, const char* text, Place place) {
  if (left > right) {
    fail(place, "%s, with %lld and %lld", text, left, right);
  }
}

}  // namespace roceway::mpi_test
