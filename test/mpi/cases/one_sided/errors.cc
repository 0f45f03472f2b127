// Calls that must fail through the window's error handler and write nothing, and attached memory.
#include <algorithm>
#include <limits>
#include <utility>

#include "test/mpi/harness/window.h"

namespace roceway::mpi_test {
namespace {

int last_handled = MPI_SUCCESS;

void note_error(MPI_Win* /*window*/, int* code, ...) { last_handled = *code; }

void handle_errors(MPI_Win window) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Win_create_errhandler(note_error, &handler);
  MPI_Win_set_errhandler(window, handler);
  MPI_Errhandler_free(&handler);
}

void expect_error(int result, int expected, Place place = Place{}) {
  check_equal(error_class(result), expected, "the class of the result", place);
  check_equal(std::exchange(last_handled, MPI_SUCCESS), result, "what the handler got", place);
}

// Each call would access two words of the target's, or only the second of them.
void expect_all_refused(MPI_Win window, int target, MPI_Aint place, int error,
                        MPI_Datatype shape = MPI_DATATYPE_NULL) {
  const std::array<Word, 2> out{1, 1};
  std::array<Word, 2> in{5, 5};
  MPI_Datatype type = MPI_INT64_T;
  const int count = shape == MPI_DATATYPE_NULL ? 2 : 1;
  MPI_Datatype far = count == 2 ? type : shape;
  MPI_Request request = MPI_REQUEST_NULL;
  expect_error(MPI_Put(out.data(), 2, type, target, place, count, far, window), error);
  expect_error(MPI_Get(in.data(), 2, type, target, place, count, far, window), error);
  expect_error(MPI_Accumulate(out.data(), 2, type, target, place, count, far, MPI_SUM, window),
               error);
  expect_error(MPI_Rget_accumulate(out.data(), 2, type, in.data(), 2, type, target, place, count,
                                   far, MPI_SUM, window, &request),
               error);
  if (count == 2) {
    const MPI_Aint last = place + kWord;
    expect_error(MPI_Fetch_and_op(out.data(), in.data(), type, target, last, MPI_SUM, window),
                 error);
    expect_error(MPI_Compare_and_swap(&out[0], &out[1], in.data(), type, target, last, window),
                 error);
  }
  CHECK(in[0] == 5 && in[1] == 5 && request == MPI_REQUEST_NULL);
}

MPI_Datatype two_words(MPI_Aint first, MPI_Aint second) {
  const std::array places{first, second};
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed_block(2, 1, places.data(), MPI_INT64_T, &type);
  MPI_Type_commit(&type);
  return type;
}

bool is_blank(const Window& window, int size) {
  return std::count(window.memory(), window.memory() + size, 0) == size;
}

// Open MPI's own components make none of the checks that these cases are about.
#define ROCEWAY_CASE(name)                   \
  void name##_body(const Group& pair);       \
  PAIR_CASE(one_sided, name) {               \
    if (!options().stock) name##_body(pair); \
  }                                          \
  void name##_body(const Group& pair)

ROCEWAY_CASE(an_access_outside_the_window_is_refused) {
  constexpr int kSize = 10 * kWord;
  for (const Flavor flavor : kFlavors) {
    const Window window{pair, flavor, kSize};
    handle_errors(window);
    MPI_Win_fence(0, window);
    for (const int target : {pair.peer, pair.rank}) {
      for (const int offset : {kSize - 2 * kWord + 1, kSize, kMiB}) {
        expect_all_refused(window, target, window.at(target, offset), MPI_ERR_RMA_RANGE);
      }
      for (const MPI_Aint stray : {-1, kSize - kWord + 1}) {
        MPI_Datatype type = two_words(2 * MPI_Aint{kWord}, stray);
        expect_all_refused(window, target, window.at(target, 0), MPI_ERR_RMA_RANGE, type);
        MPI_Type_free(&type);
      }
    }
    MPI_Win_fence(0, window);
    CHECK(is_blank(window, kSize));
  }
  // Times the unit, this displacement is 0 in 64 bits.
  std::array<Word, 64> memory{};
  const Window window{pair, memory.data(), sizeof memory, 16};
  handle_errors(window);
  window.in_ring(Epoch::kLockAll, [&](int target) {
    expect_all_refused(window, target, MPI_Aint{1} << 60, MPI_ERR_RMA_RANGE);
  });
  CHECK(is_blank(window, sizeof memory));
}

ROCEWAY_CASE(a_refused_access_begins_no_epoch) {
  const Window window{pair, Flavor::kAllocated, kWord};
  handle_errors(window);
  MPI_Win_fence(0, window);
  expect_all_refused(window, pair.peer, kWord, MPI_ERR_RMA_RANGE);
  CHECK_EQ(MPI_Win_lock_all(0, window), MPI_SUCCESS);
  MPI_Win_unlock_all(window);
}

ROCEWAY_CASE(a_get_accumulate_fetches_more_than_it_changes) {
  const Window window{pair, Flavor::kCreated, 3 * kWord};
  for (int i = 0; i < 3; ++i) window.word(i) = i + 1;
  const Word operand = 10;
  std::array<Word, 3> old{};
  window.in_ring(Epoch::kFence, [&](int target) {
    MPI_Get_accumulate(&operand, 1, MPI_INT64_T, old.data(), 3, MPI_INT64_T, target, 0, 3,
                       MPI_INT64_T, MPI_SUM, window);
  });
  CHECK(old[0] == 1 && old[1] == 2 && old[2] == 3);
  CHECK(window.word(0) == 11 && window.word(1) == 2 && window.word(2) == 3);
}

ROCEWAY_CASE(an_access_outside_an_epoch_is_refused) {
  const Window window{pair, Flavor::kAllocated, 2 * kWord};
  handle_errors(window);
  const auto expect_refused = [&] { expect_all_refused(window, pair.peer, 0, MPI_ERR_RMA_SYNC); };
  expect_refused();
  for (const Epoch epoch : kEpochs) {
    window.in_ring(epoch, [](int /*target*/) {});
    expect_refused();
  }
  MPI_Win_lock(MPI_LOCK_SHARED, pair.rank, 0, window);
  expect_refused();
  MPI_Win_unlock(pair.rank, window);
  MPI_Win_start(MPI_GROUP_EMPTY, 0, window);
  expect_refused();
  MPI_Win_complete(window);
  pair.barrier();
  CHECK(is_blank(window, 2 * kWord));
}

ROCEWAY_CASE(synchronization_out_of_turn_is_refused) {
  const Window window{pair, Flavor::kCreated, kWord};
  handle_errors(window);
  const auto refused = [](int result, Place place = Place{}) {
    expect_error(result, MPI_ERR_RMA_SYNC, place);
  };
  int flag = 0;
  refused(MPI_Win_unlock(pair.peer, window));
  refused(MPI_Win_unlock_all(window));
  refused(MPI_Win_complete(window));
  refused(MPI_Win_wait(window));
  refused(MPI_Win_test(window, &flag));
  refused(MPI_Win_flush(pair.peer, window));
  refused(MPI_Win_flush_local(pair.peer, window));
  refused(MPI_Win_flush_all(window));
  refused(MPI_Win_flush_local_all(window));
  for (const Epoch epoch : {Epoch::kStart, Epoch::kShared, Epoch::kLockAll}) {
    window.in_ring(epoch, [&](int target) {
      refused(MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window));
      refused(MPI_Win_lock_all(0, window));
      refused(MPI_Win_start(MPI_GROUP_EMPTY, 0, window));
      refused(MPI_Win_fence(0, window));
      refused(MPI_Win_unlock(pair.rank, window));
    });
  }
  expect_error(MPI_Win_flush(2, window), MPI_ERR_RANK);
  expect_error(MPI_Win_attach(window, &flag, sizeof flag), MPI_ERR_RMA_FLAVOR);
}

ROCEWAY_CASE(arguments_that_do_not_fit_are_refused) {
  const Window window{pair, Flavor::kCreated, 4 * kWord};
  handle_errors(window);
  std::array<Word, 4> words{1, 1, 1, 1};
  window.in_ring(Epoch::kFence, [&](int target) {
    expect_error(MPI_Put(words.data(), 2, MPI_INT, target, 0, 1, MPI_INT, window),
                 MPI_ERR_TRUNCATE);
    expect_error(MPI_Get(words.data(), 1, MPI_INT, target, 0, 2, MPI_INT, window),
                 MPI_ERR_TRUNCATE);
    expect_error(MPI_Fetch_and_op(&words[0], &words[1], MPI_DOUBLE, target, 0, MPI_BXOR, window),
                 MPI_ERR_OP);
  });
  CHECK(is_blank(window, 4 * kWord));
}

ROCEWAY_CASE(an_allocation_that_fails_at_one_rank_fails_at_all) {
  const ErrorsReturn errors{pair.comm};
  void* memory = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  const MPI_Aint size = pair.rank == 0 ? std::numeric_limits<MPI_Aint>::max() / 2 : 1;
  CHECK(MPI_Win_allocate(size, 1, MPI_INFO_NULL, pair.comm, static_cast<void*>(&memory), &window) !=
        MPI_SUCCESS);
}

// The origin has used the region, and so knows its key, when it is detached.
ROCEWAY_CASE(detached_memory_is_out_of_reach) {
  const Window window{pair, Flavor::kDynamic, 8 * kWord};
  handle_errors(window);
  MPI_Win_lock_all(0, window);
  for (Word round = 1; round <= 3; ++round) {
    window.put(pair.peer, 1, round);
    pair.barrier();
    MPI_Win_detach(window, window.memory());
    pair.barrier();
    expect_all_refused(window, pair.peer, window.at(pair.peer, 0), MPI_ERR_RMA_RANGE);
    pair.barrier();
    CHECK(window.word(0) == 0 && window.word(1) == round);
    MPI_Win_attach(window, window.memory(), (8 - round) * kWord);
    pair.barrier();
  }
  expect_error(MPI_Win_attach(window, &window.word(4), 2 * MPI_Aint{kWord}), MPI_ERR_RMA_ATTACH);
  expect_error(MPI_Win_detach(window, &window.word(1)), MPI_ERR_RMA_RANGE);
  MPI_Win_unlock_all(window);
}

ROCEWAY_CASE(an_access_may_span_attached_regions_but_no_gap) {
  const Window window{pair, Flavor::kDynamic, 8 * kWord};
  handle_errors(window);
  MPI_Win_detach(window, window.memory());
  for (const int index : {0, 1, 3}) {
    MPI_Win_attach(window, &window.word(index), kWord);
  }
  MPI_Win_attach(window, &window.word(2), 0);
  const std::array<Word, 2> out{1, 2};
  MPI_Datatype apart = two_words(window.at(pair.peer, 3 * kWord), window.at(pair.peer, 0));
  window.in_ring(Epoch::kFence, [&](int target) {
    MPI_Put(out.data(), 2, MPI_INT64_T, target, window.at(target, 0), 2, MPI_INT64_T, window);
    expect_all_refused(window, target, window.at(target, kWord), MPI_ERR_RMA_RANGE);
  });
  window.in_ring(Epoch::kFence, [&](int target) {
    MPI_Accumulate(out.data(), 2, MPI_INT64_T, target, 0, 1, apart, MPI_SUM, window);
  });
  MPI_Type_free(&apart);
  CHECK(window.word(0) == 3 && window.word(1) == 2 && window.word(2) == 0 && window.word(3) == 1);
  CHECK_EQ(MPI_Win_detach(window, &window.word(2)), MPI_SUCCESS);
}

// A registration that the cache kept would keep its key alive.
ROCEWAY_CASE(a_nic_registers_a_window_anew_each_time) {
  std::vector<Word> memory(kSmall);
  for (int round = 0; round < 2; ++round) {
    const Tally before;
    const Window window{pair, memory.data(), MPI_Aint{kSmall} * kWord, 1};
    before.expect_rise("registration_hits", 0);
    before.expect_rise_of_at_least("registrations", has_used_a_nic() ? 1 : 0);
  }
}

}  // namespace
}  // namespace roceway::mpi_test
