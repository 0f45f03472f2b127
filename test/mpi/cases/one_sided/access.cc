// Puts and gets, the ways that they travel, and windows as objects.
#include <algorithm>
#include <span>
#include <string>

#include "test/mpi/harness/cues.h"
#include "test/mpi/harness/window.h"

namespace roceway::mpi_test {
namespace {

bool holds_pattern(const unsigned char* memory, int size, int seed) {
  return std::ranges::equal(pattern(size, seed), std::span{memory, memory + size});
}

WORLD_CASE(one_sided, put_and_get_in_every_flavor_and_epoch) {
  constexpr std::array kParts{1, 8, kSmall, 2000, kMedium, 70'001};
  constexpr int kTotal = 1 + 8 + kSmall + 2000 + kMedium + 70'001;
  int seed = 0;
  for (const Flavor flavor : kFlavors) {
    const Window window{world, flavor, kTotal + 1};
    for (const Epoch epoch : kEpochs) {
      seed += world.size;
      const Bytes out = pattern(kTotal, seed + world.rank);
      Bytes in(kTotal);
      for (const bool puts : {true, false}) {
        window.in_ring(epoch, [&](int target) {
          for (int offset = 0; const int size : kParts) {
            const MPI_Aint place = window.at(target, offset);
            if (puts) {
              MPI_Put(&out[offset], size, MPI_BYTE, target, place, size, MPI_BYTE, window);
            } else {
              MPI_Get(&in[offset], size, MPI_BYTE, target, place, size, MPI_BYTE, window);
            }
            offset += size;
          }
        });
        CHECK(holds_pattern(window.memory(), kTotal, seed + world.previous().peer));
      }
      CHECK(in == out && window.memory()[kTotal] == 0);
    }
  }
}

PAIR_CASE(one_sided, contiguous_puts_and_gets_are_rdma) {
  const bool local = pair.peer_is_local();
  const bool single_copy = !options().no_single_copy && !options().forbid_readv;
  constexpr int kLargest = 2 * kMiB + 1;
  for (const Flavor flavor : kFlavors) {
    const Window window{pair, flavor, kLargest};
    MPI_Win_lock_all(0, window);
    for (const int size : {8, 2000, kMedium, flavor == Flavor::kCreated ? kLargest : kLarge}) {
      const Context context{"%d bytes", size};
      const Buffer out = Buffer::filled(size, pair.rank);
      const Buffer in{size};
      const Tally before;
      const MPI_Aint place = window.at(pair.peer, 0);
      MPI_Put(out.data(), size, MPI_BYTE, pair.peer, place, size, MPI_BYTE, window);
      MPI_Win_flush(pair.peer, window);
      MPI_Get(in.data(), size, MPI_BYTE, pair.peer, place, size, MPI_BYTE, window);
      MPI_Win_flush_local(pair.peer, window);
      in.expect(size, pair.rank);
      before.expect_rise("rma_writes", local ? 0 : 1);
      before.expect_rise("rma_reads", local ? 0 : 1);
      if (local && (flavor == Flavor::kAllocated || (single_copy && size >= kMedium))) {
        before.expect_rise("rma_direct", 2);
      } else if (!local && has_used_a_nic()) {
        before.expect_rise_of_at_least("nic_bytes_sent", size);
      }
    }
    MPI_Win_unlock_all(window);
  }
}

PAIR_CASE(one_sided, many_small_accesses_all_arrive) {
  const int count = scaled(10'000);
  const Window window{pair, Flavor::kCreated, count * kWord};
  std::vector<Word> in(count);
  window.in_ring(Epoch::kLockAll, [&](int target) {
    for (Word value = 0; value < count; ++value) {
      MPI_Put(&value, 1, MPI_INT64_T, target, value * kWord, 1, MPI_INT64_T, window);
      MPI_Win_flush_local(target, window);
    }
    MPI_Win_flush_all(window);
    for (int i = 0; i < count; ++i) {
      MPI_Get(&in[i], 1, MPI_INT64_T, target, MPI_Aint{i} * kWord, 1, MPI_INT64_T, window);
    }
    MPI_Win_flush_local_all(window);
    for (int i = 0; i < count; ++i) {
      CHECK_EQ(in[i], i);
    }
  });
  CHECK(std::equal(in.begin(), in.end(), &window.word(0)));
}

// Every shape at the origin against a shape of the target's, which is the rank itself too.
PAIR_CASE(one_sided, derived_datatypes_at_both_ends) {
  constexpr int kWhole = 3 * 55;
  int seed = 0;
  for (const int size : {kWhole, 250 * kWhole}) {
    for (const Shape exposed_shape :
         {Shape::kPlain, Shape::kShifted, Shape::kScattered, Shape::kTriples, Shape::kBackwards}) {
      const Buffer exposed{size, exposed_shape};
      MPI_Aint low = 0;
      MPI_Aint span = 0;
      MPI_Datatype all = MPI_DATATYPE_NULL;
      MPI_Type_contiguous(exposed.count(), exposed.type(), &all);
      MPI_Type_get_true_extent(all, &low, &span);
      MPI_Type_free(&all);
      const MPI_Aint below = std::max<MPI_Aint>(-low, 0);
      const Window window{pair, static_cast<char*>(exposed.data()) - below, below + low + span, 1};
      for (const Shape shape : kShapes) {
        if (options().light && ++seed % 3 != 0) {
          continue;
        }
        const Context context{"%d bytes of shape %d to shape %d", size, static_cast<int>(shape),
                              static_cast<int>(exposed_shape)};
        const int target = ++seed % 5 == 0 ? pair.rank : pair.peer;
        Buffer out = Buffer::filled(size, seed, shape);
        const Buffer in{size, shape};
        MPI_Win_fence(0, window);
        MPI_Put(out.data(), out.count(), out.type(), target, below, exposed.count(), exposed.type(),
                window);
        out.free_type();
        MPI_Win_fence(0, window);
        MPI_Get(in.data(), in.count(), in.type(), target, below, exposed.count(), exposed.type(),
                window);
        MPI_Win_fence(0, window);
        exposed.expect(size, seed);
        in.expect(size, seed);
      }
    }
  }
}

PAIR_CASE(one_sided, requests_give_the_buffers_back) {
  for (const int count : {1, 5000}) {
    const Window window{pair, Flavor::kCreated, count * kWord};
    std::vector<Word> buffer(count, 5);
    std::vector<Word> result(count);
    const auto finish = [&](MPI_Request& request, Word next) {
      for (int done = 0; done == 0;) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      }
      std::ranges::fill(buffer, next);
    };
    window.in_ring(Epoch::kExclusive, [&](int target) {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Datatype type = MPI_INT64_T;
      MPI_Rput(buffer.data(), count, type, target, 0, count, type, window, &request);
      finish(request, 20);
      MPI_Win_flush(target, window);
      MPI_Raccumulate(buffer.data(), count, type, target, 0, count, type, MPI_SUM, window,
                      &request);
      finish(request, 4);
      MPI_Rget_accumulate(buffer.data(), count, type, result.data(), count, type, target, 0, count,
                          type, MPI_PROD, window, &request);
      finish(request, 0);
      CHECK_EQ(std::ranges::count(result, 25), count);
      MPI_Rget(result.data(), count, type, target, 0, count, type, window, &request);
      wait(request);
      CHECK_EQ(std::ranges::count(result, 100), count);
    });
  }
}

WORLD_CASE(one_sided, displacement_units_are_the_targets) {
  std::array<int, 64> memory{};
  const int unit = (world.rank + 1) * static_cast<int>(sizeof(int));
  const Window window{world, memory.data(), sizeof memory, unit};
  window.in_ring(Epoch::kFence, [&](int target) {
    MPI_Put(&unit, 1, MPI_INT, target, 3, 1, MPI_INT, window);
    MPI_Accumulate(&unit, 1, MPI_INT, target, 5, 1, MPI_INT, MPI_SUM, window);
  });
  std::array<int, 64> expected{};
  expected.at(3 * (world.rank + 1)) = expected.at(5 * (world.rank + 1)) =
      (world.previous().peer + 1) * static_cast<int>(sizeof(int));
  CHECK(memory == expected);
}

WORLD_CASE(one_sided, empty_windows_and_null_targets) {
  for (const Flavor flavor : kFlavors) {
    const Window window{world, flavor, world.rank == 0 ? kWord : 0};
    const Word one = 1;
    Word result = 7;
    MPI_Win_lock_all(0, window);
    for (const int target : {MPI_PROC_NULL, world.next().peer}) {
      const int count = target == MPI_PROC_NULL ? 1 : 0;
      Requests requests(2);
      MPI_Put(&one, count, MPI_INT64_T, target, 0, count, MPI_INT64_T, window);
      MPI_Rget(&result, count, MPI_INT64_T, target, 0, count, MPI_INT64_T, window, &requests[0]);
      MPI_Rget_accumulate(&one, count, MPI_INT64_T, &result, count, MPI_INT64_T, target, 0, count,
                          MPI_INT64_T, MPI_SUM, window, &requests[1]);
      wait_all(requests);
    }
    window.fetch_and_op(0, 0, MPI_SUM, 1);
    MPI_Win_unlock_all(window);
    world.barrier();
    CHECK(result == 7 && (world.rank != 0 || window.word(0) == world.size));
  }
}

// For a job that may lock less memory than the window has.
PAIR_CASE(one_sided_pinning, a_window_past_the_limit_is_reached_by_messages) {
  const Window window{pair, Flavor::kCreated, 16 * kMiB};
  const Tally before;
  window.in_ring(Epoch::kShared, [&](int target) {
    window.put(target, 1, 7);
    CHECK_EQ(window.get(target, 1), 7);
  });
  CHECK_EQ(window.word(1), 7);
  before.expect_rise("rma_in_messages", 2);
}

std::string hint(MPI_Win window, const char* key) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Win_get_info(window, &info);
  std::array<char, 64> value{};
  int found = 0;
  MPI_Info_get(info, key, value.size() - 1, value.data(), &found);
  MPI_Info_free(&info);
  return value.data();
}

template <typename T>
T attribute(MPI_Win window, int key) {
  T value{};
  int found = 0;
  MPI_Win_get_attr(window, key, static_cast<void*>(&value), &found);
  CHECK(found);
  return value;
}

WORLD_CASE(one_sided, attributes_and_hints_are_reported) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "accumulate_ordering", "none");
  for (const Flavor flavor : kFlavors) {
    MPI_Info_set(info, "no_locks", "true");
    const Window window{world, flavor, kSmall, info};
    const bool dynamic = flavor == Flavor::kDynamic;
    CHECK(attribute<void*>(window, MPI_WIN_BASE) == (dynamic ? MPI_BOTTOM : window.memory()));
    CHECK_EQ(*attribute<MPI_Aint*>(window, MPI_WIN_SIZE), dynamic ? 0 : kSmall);
    CHECK_EQ(*attribute<int*>(window, MPI_WIN_DISP_UNIT), 1);
    CHECK_EQ(*attribute<int*>(window, MPI_WIN_CREATE_FLAVOR),
             static_cast<int>(flavor) + MPI_WIN_FLAVOR_CREATE);
    if (options().stock) {
      continue;
    }
    CHECK_EQ(*attribute<int*>(window, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    CHECK(hint(window, "accumulate_ordering") == "none" && hint(window, "no_locks") == "true");
    CHECK(hint(window, "accumulate_ops") == "same_op_no_op" &&
          hint(window, "same_size") == "false");
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    CHECK_EQ(MPI_Win_lock_all(0, window), MPI_ERR_RMA_SYNC);
    MPI_Info_set(info, "no_locks", "false");
    MPI_Win_set_info(window, info);
    CHECK(hint(window, "no_locks") == "false");
    CHECK_EQ(MPI_Win_lock_all(0, window), MPI_SUCCESS);
    MPI_Win_unlock_all(window);
  }
  MPI_Info_free(&info);
}

WORLD_CASE(one_sided, shared_windows_stay_with_open_mpi) {
  const Tally before;
  Word* memory = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate_shared(kWord, 1, MPI_INFO_NULL, MPI_COMM_SELF, static_cast<void*>(&memory),
                          &window);
  *memory = world.rank;
  before.expect_rise("windows", 0);
  MPI_Win_free(&window);
}

WORLD_CASE(one_sided, a_window_outlives_its_communicator) {
  MPI_Comm reversed = MPI_COMM_NULL;
  MPI_Comm_split(world.comm, 0, -world.rank, &reversed);
  const Window window{Group{reversed}, Flavor::kCreated, kWord};
  MPI_Comm_free(&reversed);
  const Word own = world.rank;
  MPI_Win_fence(0, window);
  MPI_Put(&own, 1, MPI_INT64_T, world.rank, 0, 1, MPI_INT64_T, window);
  MPI_Win_fence(0, window);
  CHECK_EQ(window.word(0), world.size - 1 - world.rank);
}

// Rank 0 makes no MPI call until the others have done all their accesses, so only its keeper can
// serve them.
WORLD_CASE(one_sided, every_call_completes_while_the_target_computes) {
  if (options().stock) {
    return;
  }
  constexpr int kWords = 5000;
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  MPI_Type_vector(kWords / 2, 1, 2, MPI_INT64_T, &spaced);
  MPI_Type_commit(&spaced);
  for (const Flavor flavor : kFlavors) {
    const Window window{world, flavor, world.size * kWords * kWord};
    const auto cue = [flavor](int rank) {
      return "accessed-" + std::to_string(static_cast<int>(flavor)) + "-" + std::to_string(rank);
    };
    if (world.rank == 0) {
      give_cue(cue(0));
      for (int rank = 1; rank < world.size; ++rank) {
        await_cue(cue(rank));
      }
    } else {
      await_cue(cue(0));
      const int first = world.rank * kWords;
      const MPI_Aint place = window.at(0, first * kWord);
      std::vector<Word> values(kWords, 3);
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
      MPI_Put(values.data(), kWords, MPI_INT64_T, 0, place, kWords, MPI_INT64_T, window);
      MPI_Win_unlock(0, window);
      MPI_Win_lock_all(0, window);
      MPI_Accumulate(values.data(), kWords / 2, MPI_INT64_T, 0, place, 1, spaced, MPI_SUM, window);
      CHECK_EQ(window.fetch_and_op(0, first, MPI_SUM, 1), 6);
      CHECK_EQ(window.compare_and_swap(0, first, 7, 6), 7);
      MPI_Win_unlock_all(window);
      MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
      MPI_Get(values.data(), kWords, MPI_INT64_T, 0, place, kWords, MPI_INT64_T, window);
      MPI_Win_unlock(0, window);
      for (int i = 0; i < kWords; ++i) {
        CHECK_EQ(values[i], i % 2 == 0 ? 6 : 3);
      }
      give_cue(cue(world.rank));
    }
  }
  MPI_Type_free(&spaced);
}

}  // namespace
}  // namespace roceway::mpi_test
