// Assertions. One that fails ends the whole job, because the other ranks would wait for ever.
#pragma once

namespace roceway::mpi_test {

// As a default argument, the place of the call.
struct Place {
  explicit Place(const char* in = __builtin_FILE(), int at = __builtin_LINE())
      : file{in}, line{at} {}
  const char* file;
  int line;
};

// Says what a loop is working on. A failure prints the contexts of its thread that are alive.
class Context {
 public:
  [[gnu::format(printf, 2, 3)]] explicit Context(const char* format, ...);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
};

[[noreturn, gnu::format(printf, 2, 3)]] void fail(Place place, const char* format, ...);

void check(bool holds, const char* text, Place place = Place{});
void check_equal(long long left, long long right, const char* text, Place place = Place{});
void check_at_most(long long left, long long right, const char* text, Place place = Place{});

}  // namespace roceway::mpi_test

#define CHECK(condition) check(static_cast<bool>(condition), #condition)
#define CHECK_EQ(left, right) \
  check_equal(static_cast<long long>(left), static_cast<long long>(right), #left " == " #right)
#define CHECK_LE(left, right) \
  check_at_most(static_cast<long long>(left), static_cast<long long>(right), #left " <= " #right)
