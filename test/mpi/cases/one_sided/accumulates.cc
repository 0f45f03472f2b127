// Accumulates: every operation on every type, their order, and that they are atomic.
#include <algorithm>
#include <numeric>

#include "test/mpi/harness/window.h"

namespace roceway::mpi_test {
namespace {

using Ops = std::vector<MPI_Op>;

struct Type {
  MPI_Datatype handle;
  Ops ops;
  int extent;
  void (*store)(void* to, int first, int second);
  bool (*equal)(const void* a, const void* b);
};

// A complex number, or a value with its location.
template <typename First, typename Second = First>
struct Two {
  First first;
  Second second;
  bool operator==(const Two&) const = default;
};

template <typename T>
Type type(MPI_Datatype handle, const Ops& ops) {
  return {handle, ops, sizeof(T),
          [](void* to, int first, int second) {
            T& value = *static_cast<T*>(to);
            if constexpr (std::is_class_v<T>) {
              value.first = static_cast<decltype(value.first)>(first);
              value.second = static_cast<decltype(value.second)>(second);
            } else {
              value = static_cast<T>(first);
            }
          },
          [](const void* a, const void* b) {
            return *static_cast<const T*>(a) == *static_cast<const T*>(b);
          }};
}

std::vector<Type> all_types() {
  const Ops complex{MPI_SUM, MPI_PROD};
  const Ops real{MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};
  const Ops logical{MPI_LAND, MPI_LOR, MPI_LXOR};
  const Ops bits{MPI_BAND, MPI_BOR, MPI_BXOR};
  const Ops pair{MPI_MINLOC, MPI_MAXLOC};
  Ops fortran = real;
  fortran.insert(fortran.end(), bits.begin(), bits.end());
  Ops integer = fortran;
  integer.insert(integer.end(), logical.begin(), logical.end());
  std::vector types{type<signed char>(MPI_SIGNED_CHAR, integer),
                    type<unsigned char>(MPI_UNSIGNED_CHAR, integer),
                    type<short>(MPI_SHORT, integer),
                    type<unsigned short>(MPI_UNSIGNED_SHORT, integer),
                    type<int>(MPI_INT, integer),
                    type<unsigned>(MPI_UNSIGNED, integer),
                    type<long>(MPI_LONG, integer),
                    type<unsigned long>(MPI_UNSIGNED_LONG, integer),
                    type<long>(MPI_LONG_LONG, integer),
                    type<unsigned long>(MPI_UNSIGNED_LONG_LONG, integer),
                    type<std::int8_t>(MPI_INT8_T, integer),
                    type<std::int16_t>(MPI_INT16_T, integer),
                    type<std::int32_t>(MPI_INT32_T, integer),
                    type<std::int64_t>(MPI_INT64_T, integer),
                    type<std::uint8_t>(MPI_UINT8_T, integer),
                    type<std::uint16_t>(MPI_UINT16_T, integer),
                    type<std::uint32_t>(MPI_UINT32_T, integer),
                    type<std::uint64_t>(MPI_UINT64_T, integer),
                    type<long>(MPI_AINT, fortran),
                    type<long>(MPI_COUNT, fortran),
                    type<long>(MPI_OFFSET, fortran),
                    type<unsigned char>(MPI_BYTE, bits),
                    type<bool>(MPI_C_BOOL, logical),
                    type<bool>(MPI_CXX_BOOL, logical),
                    type<char>(MPI_CHAR, {}),
                    type<wchar_t>(MPI_WCHAR, {}),
                    type<float>(MPI_FLOAT, real),
                    type<double>(MPI_DOUBLE, real),
                    type<long double>(MPI_LONG_DOUBLE, real),
                    type<Two<float>>(MPI_C_FLOAT_COMPLEX, complex),
                    type<Two<double>>(MPI_C_DOUBLE_COMPLEX, complex),
                    type<Two<long double>>(MPI_C_LONG_DOUBLE_COMPLEX, complex),
                    type<Two<float>>(MPI_CXX_FLOAT_COMPLEX, complex),
                    type<Two<double>>(MPI_CXX_DOUBLE_COMPLEX, complex),
                    type<Two<long double>>(MPI_CXX_LONG_DOUBLE_COMPLEX, complex),
                    type<Two<short, int>>(MPI_SHORT_INT, pair),
                    type<Two<int>>(MPI_2INT, pair),
                    type<Two<long, int>>(MPI_LONG_INT, pair),
                    type<Two<float, int>>(MPI_FLOAT_INT, pair),
                    type<Two<double, int>>(MPI_DOUBLE_INT, pair),
                    type<Two<long double, int>>(MPI_LONG_DOUBLE_INT, pair)};
#ifdef MPI_INTEGER4  // Open MPI may be built without Fortran.
  types.insert(
      types.end(),
      {type<int>(MPI_INTEGER, fortran), type<std::int8_t>(MPI_INTEGER1, fortran),
       type<short>(MPI_INTEGER2, fortran), type<int>(MPI_INTEGER4, fortran),
       type<long>(MPI_INTEGER8, fortran), type<int>(MPI_LOGICAL, logical),
       type<float>(MPI_REAL, real), type<double>(MPI_DOUBLE_PRECISION, real),
       type<float>(MPI_REAL4, real), type<double>(MPI_REAL8, real),
       type<Two<float>>(MPI_COMPLEX, complex), type<Two<double>>(MPI_DOUBLE_COMPLEX, complex),
       type<Two<float>>(MPI_COMPLEX8, complex), type<Two<double>>(MPI_COMPLEX16, complex),
       type<Two<int>>(MPI_2INTEGER, pair), type<Two<float>>(MPI_2REAL, pair),
       type<Two<double>>(MPI_2DOUBLE_PRECISION, pair)});
#endif
  return types;
}

// Open MPI 4.1 gets the sign of MPI_UNSIGNED_LONG and MPI_OFFSET wrong.
MPI_Datatype same_type(MPI_Datatype type) {
  if (options().stock) {
    return type;
  }
  return type == MPI_UNSIGNED_LONG ? MPI_UINT64_T : type == MPI_OFFSET ? MPI_INT64_T : type;
}

// One operation on one type, in a place of its own in the window.
struct Trial {
  static constexpr int kCount = 20;

  Trial(const Type& own_type, MPI_Op own_op, int place, Random& random)
      : type{own_type}, op{own_op}, offset{place} {
    for (Bytes* const values : {&before, &operand}) {
      for (int i = 0; i < kCount; ++i) {
        type.store(&values->at(i * type.extent), random.below(7) - 3, random.below(5) - 2);
      }
    }
  }

  // One element at a time, as Open MPI's vectorized operations are wrong for some types.
  void expect_outcome(const unsigned char* memory) const {
    Bytes expected = op == MPI_REPLACE ? operand : before;
    for (int at = 0; at < kCount * type.extent; at += type.extent) {
      if (op != MPI_REPLACE && op != MPI_NO_OP) {
        MPI_Reduce_local(&operand[at], &expected[at], 1, same_type(type.handle), op);
      }
      if (!type.equal(&expected[at], memory + offset + at) ||
          !type.equal(&before[at], &result[at])) {
        std::array<char, MPI_MAX_OBJECT_NAME> name{};
        int length = 0;
        MPI_Type_get_name(type.handle, name.data(), &length);
        fail(Place{}, "operation %d on %s is wrong at byte %d", MPI_Op_c2f(op), name.data(), at);
      }
    }
  }

  const Type& type;
  MPI_Op op;
  int offset;
  Bytes before = Bytes(kCount * type.extent);
  Bytes operand = before;
  Bytes result = before;
};

PAIR_CASE(one_sided, every_operation_on_every_type_agrees_with_reduce_local) {
  const std::vector<Type> types = all_types();
  std::vector<Trial> trials;
  Random random{static_cast<std::uint64_t>(options().seed)};
  int size = 0;
  for (const Type& each : types) {
    Ops ops = each.ops;
    ops.insert(ops.end(), {MPI_REPLACE, MPI_NO_OP});
    for (MPI_Op op : ops) {
      trials.emplace_back(each, op, size, random);
      size += Trial::kCount * std::max(each.extent, 4);
    }
  }
  const Window window{pair, Flavor::kAllocated, size};
  for (const int target : {pair.peer, pair.rank}) {
    for (Trial& trial : trials) {
      std::ranges::copy(trial.before, window.memory() + trial.offset);
      std::ranges::fill(trial.result, 1);
    }
    MPI_Win_fence(0, window);
    for (Trial& trial : trials) {
      constexpr int kRest = Trial::kCount - 1;
      MPI_Datatype handle = trial.type.handle;
      const int second = trial.type.extent;
      MPI_Fetch_and_op(trial.operand.data(), trial.result.data(), handle, target, trial.offset,
                       trial.op, window);
      MPI_Get_accumulate(&trial.operand[second], kRest, handle, &trial.result[second], kRest,
                         handle, target, trial.offset + second, kRest, handle, trial.op, window);
    }
    MPI_Win_fence(0, window);
    for (const Trial& trial : trials) {
      trial.expect_outcome(window.memory());
    }
  }
}

// The accumulate is long enough to be cut into messages, at places that are no multiple of an
// element.
template <typename Value>
void check_strided_locations(const Group& pair, MPI_Datatype element) {
  using Located = Two<Value, int>;
  constexpr int kBlocks = 900;
  constexpr int kCount = 7 * kBlocks;
  MPI_Datatype strided = MPI_DATATYPE_NULL;
  MPI_Type_vector(kBlocks, 7, 9, element, &strided);
  MPI_Type_commit(&strided);
  std::vector<Located> memory(9 * kBlocks, {1, -1});
  std::vector<Located> operand(kCount);
  std::vector<Located> result(kCount);
  for (int i = 0; i < kCount; ++i) {
    operand[i] = {static_cast<Value>(i % 3), i};
  }
  const Window window{pair, memory.data(), 9 * kBlocks * sizeof(Located), 1};
  window.in_ring(Epoch::kFence, [&](int target) {
    MPI_Get_accumulate(operand.data(), kCount, element, result.data(), kCount, element, target, 0,
                       1, strided, MPI_MAXLOC, window);
  });
  for (int i = 0; i < 9 * kBlocks; ++i) {
    const int source = i / 9 * 7 + i % 9;
    CHECK((memory[i] == (i % 9 < 7 && source % 3 == 2 ? operand[source] : Located{1, -1})));
  }
  CHECK_EQ(std::ranges::count(result, Located{1, -1}), kCount);
  MPI_Type_free(&strided);
}

PAIR_CASE(one_sided, derived_datatypes_of_pairs_with_padding) {
  check_strided_locations<short>(pair, MPI_SHORT_INT);
  check_strided_locations<double>(pair, MPI_DOUBLE_INT);
  check_strided_locations<long double>(pair, MPI_LONG_DOUBLE_INT);
}

PAIR_CASE(one_sided, compare_and_swap_has_the_width_of_its_type) {
  const Window window{pair, Flavor::kCreated, kWord};
  int width = 1;
  for (MPI_Datatype handle : {MPI_BYTE, MPI_SHORT, MPI_UNSIGNED, MPI_LONG}) {
    constexpr Word kOld = 0x0101'0101'0101'0101;
    const std::array<Word, 4> given{-1, kOld ^ Word{2} << (8 * width - 8), 0, kOld};
    std::array<Word, 2> results{};
    window.word(0) = kOld;
    window.in_ring(Epoch::kShared, [&](int target) {
      MPI_Compare_and_swap(&given[0], &given[1], &results[0], handle, target, 0, window);
      MPI_Compare_and_swap(&given[2], &given[3], &results[1], handle, target, 0, window);
    });
    const Word low = kOld >> (64 - 8 * width);
    CHECK(results[0] == low && results[1] == low && window.word(0) == kOld - low);
    width *= 2;
  }
}

// The accumulates have no flush between them, and one of them is large.
PAIR_CASE(one_sided, accumulates_of_one_origin_keep_their_order) {
  constexpr int kWords = 40'000;
  const Window window{pair, Flavor::kAllocated, kWords * kWord};
  const std::vector<Word> twos(kWords, 2);
  std::vector<Word> all(kWords);
  std::array<Word, 100> steps{};
  std::array<Word, 100> seen{};
  std::iota(steps.begin(), steps.end(), 10);
  window.in_ring(Epoch::kLockAll, [&](int target) {
    MPI_Datatype type = MPI_INT64_T;
    const MPI_Aint last = MPI_Aint{kWords - 1} * kWord;
    MPI_Accumulate(twos.data(), kWords, type, target, 0, kWords, type, MPI_REPLACE, window);
    MPI_Accumulate(steps.data(), 1, type, target, last, 1, type, MPI_PROD, window);
    MPI_Get_accumulate(nullptr, 0, MPI_DATATYPE_NULL, all.data(), kWords, type, target, 0, kWords,
                       type, MPI_NO_OP, window);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      MPI_Accumulate(&steps[i], 1, type, target, last, 1, type, MPI_REPLACE, window);
      MPI_Fetch_and_op(nullptr, &seen[i], type, target, last, MPI_NO_OP, window);
    }
  });
  CHECK(all.back() == 20 && std::ranges::count(all, 2) == kWords - 1 && seen == steps);
}

// The target takes part. A sum that is lost or applied twice shows in the tickets or in the totals.
WORLD_CASE(one_sided, accumulates_of_all_ranks_are_atomic_and_applied_once) {
  constexpr int kWords = 5000;
  const int rounds = scaled(100);
  const std::vector<Word> ones(kWords, 1);
  for (const Flavor flavor : kFlavors) {
    const Window window{world, flavor, (2 + kWords) * kWord};
    std::vector<int> drawn(rounds * world.size);
    MPI_Win_lock_all(0, window);
    for (int round = 0; round < rounds; ++round) {
      const int count = round % 10 == 0 ? kWords : 1;
      MPI_Accumulate(ones.data(), count, MPI_INT64_T, 0, window.at(0, 2 * kWord), count,
                     MPI_INT64_T, MPI_SUM, window);
      ++drawn.at(window.fetch_and_op(0, 0, MPI_SUM, 1));
      for (Word guess = -1, found = 0; found != guess;) {
        guess = found;
        found = window.compare_and_swap(0, 1, guess, guess + 1);
      }
    }
    MPI_Win_unlock_all(window);
    MPI_Allreduce(MPI_IN_PLACE, drawn.data(), rounds * world.size, MPI_INT, MPI_SUM, world.comm);
    CHECK_EQ(std::ranges::count(drawn, 1), drawn.size());
    for (int i = 0; world.rank == 0 && i < 2 + kWords; ++i) {
      CHECK_EQ(window.word(i), (i < 3 ? rounds : (rounds + 9) / 10) * world.size);
    }
  }
}

}  // namespace
}  // namespace roceway::mpi_test
