// What coll/roceway must hold to, in each of a collective's three forms.
#include <malloc.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "test/mpi/harness/case.h"
#include "test/mpi/harness/cues.h"
#include "test/mpi/harness/forms.h"
#include "test/mpi/harness/ints.h"

namespace roceway::mpi_test {
namespace {

// Runs `body` for each count in each form, in place and not.
template <typename Body>
void for_variants(std::initializer_list<int> counts, Body body) {
  for (const int count : counts) {
    for (const Form form : kForms) {
      for (const bool in_place : {false, true}) {
        const Context context{"count %d, form %d, in place %d", count, static_cast<int>(form),
                              static_cast<int>(in_place)};
        body(count, form, in_place);
      }
    }
  }
}

// An int, and a gap of another after it.
class SpacedInt {
 public:
  SpacedInt() {
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type_);
    MPI_Type_commit(&type_);
  }
  ~SpacedInt() { MPI_Type_free(&type_); }
  SpacedInt(const SpacedInt&) = delete;
  SpacedInt& operator=(const SpacedInt&) = delete;

  // Only odd ranks use the spaced type, as ranks must choose alike whatever their datatypes.
  [[nodiscard]] MPI_Datatype type_of(int rank) const { return rank % 2 != 0 ? type_ : MPI_INT; }
  [[nodiscard]] static Ints laid_out(int rank, const Ints& values) {
    if (rank % 2 == 0) return values;
    Ints spaced(2 * values.size(), -7);
    for (std::size_t i = 0; i < values.size(); ++i) spaced[2 * i] = values[i];
    return spaced;
  }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

int count_hosts(const Group& world) {
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(world.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int hosts = Group{host}.rank == 0 ? 1 : 0;
  MPI_Comm_free(&host);
  MPI_Allreduce(MPI_IN_PLACE, &hosts, 1, MPI_INT, MPI_SUM, world.comm);
  return hosts;
}

WORLD_CASE(scheduled, small_ones_are_served_where_hosts_have_several_ranks) {
  const int hosts = count_hosts(world);
  const Ints ones(world.size, 1);
  const Ints places = ints(0, 0, world.size);
  Ints in(world.size);
  for (const Form form : kForms) {
    const Tally tally;
    CALL(form, Barrier, barrier, world.comm);
    CALL(form, Bcast, bcast, in.data(), 1, MPI_INT, 0, world.comm);
    CALL(form, Reduce, reduce, ones.data(), in.data(), 1, MPI_INT, MPI_SUM, 0, world.comm);
    CALL(form, Allreduce, allreduce, ones.data(), in.data(), 1, MPI_INT, MPI_SUM, world.comm);
    CALL(form, Reduce_scatter, reduce_scatter, ones.data(), in.data(), ones.data(), MPI_INT,
         MPI_SUM, world.comm);
    CALL(form, Reduce_scatter_block, reduce_scatter_block, ones.data(), in.data(), 1, MPI_INT,
         MPI_SUM, world.comm);
    CALL(form, Allgather, allgather, ones.data(), 1, MPI_INT, in.data(), 1, MPI_INT, world.comm);
    CALL(form, Allgatherv, allgatherv, ones.data(), 1, MPI_INT, in.data(), ones.data(),
         places.data(), MPI_INT, world.comm);
    CALL(form, Alltoall, alltoall, ones.data(), 1, MPI_INT, in.data(), 1, MPI_INT, world.comm);
    CALL(form, Alltoallv, alltoallv, ones.data(), ones.data(), places.data(), MPI_INT, in.data(),
         ones.data(), places.data(), MPI_INT, world.comm);
    if (form != Form::kBlocking || (hosts > 1 && world.size >= 2 * hosts))
      tally.expect_rise("collectives", 10);
  }
}

WORLD_CASE(scheduled, sums_are_right) {
  const int last = world.size - 1;
  for_variants({0, 1, 3001, 300'007}, [&](int count, Form form, bool in_place) {
    const Ints own = ints(world.rank, world.rank, count);
    const Ints sum = ints(0, last, count);
    Ints result = in_place ? own : Ints(count);
    const void* const in = in_place ? MPI_IN_PLACE : own.data();
    CALL(form, Allreduce, allreduce, in, result.data(), count, MPI_INT, MPI_SUM, world.comm);
    CHECK(result == sum);
    const int root = count % world.size;
    const bool is_root = world.rank == root;
    result = in_place ? own : Ints(count);
    result.reserve(1);  // Open MPI refuses two null buffers as one and the same.
    CALL(form, Reduce, reduce, is_root ? in : own.data(), is_root ? result.data() : nullptr, count,
         MPI_INT, MPI_SUM, root, world.comm);
    CHECK(!is_root || result == sum);
  });
}

WORLD_CASE(scheduled, sums_are_scattered_in_blocks_of_any_size) {
  for_variants({1, 40'001}, [&](int count, Form form, bool in_place) {
    Ints counts;
    for (int rank = 0; rank < world.size; ++rank) counts.push_back((rank + 1) % 3 * count);
    const int first = std::accumulate(counts.begin(), counts.begin() + world.rank, 0);
    const Ints own = ints(world.rank, world.rank, std::accumulate(counts.begin(), counts.end(), 0));
    Ints result = in_place ? own : Ints(counts[world.rank] + 1);
    CALL(form, Reduce_scatter, reduce_scatter, in_place ? MPI_IN_PLACE : own.data(), result.data(),
         counts.data(), MPI_INT, MPI_SUM, world.comm);
    result.resize(counts[world.rank]);
    CHECK(result == ints(0, world.size - 1, counts[world.rank], first));
  });
}

WORLD_CASE(scheduled, ranks_may_broadcast_with_different_datatypes) {
  for (const int size : {0, 165, 165 * 4001}) {  // Whole elements of every shape.
    for (const Form form : kForms) {
      const int turn = static_cast<int>(form) + size;
      Buffer buffer{size, kShapes.at((world.rank + turn) % kShapes.size())};
      if (world.rank == turn % world.size) buffer.fill(turn);
      CALL(form, Bcast, bcast, buffer.data(), buffer.count(), buffer.type(), turn % world.size,
           world.comm);
      buffer.expect(size, turn);
    }
  }
}

// The blocks lie in the reverse order of their ranks, before the address that MPI is given.
WORLD_CASE(scheduled, ranks_may_gather_with_different_datatypes) {
  const SpacedInt spaced;
  for_variants({1, 40'001}, [&](int count, Form form, bool in_place) {
    Ints counts(world.size);
    Ints places(world.size);
    Ints before;
    Ints after;
    for (int rank = world.size - 1; rank >= 0; --rank) {
      counts[rank] = (rank + 1) % 3 * count;
      places[rank] = static_cast<int>(after.size());
      const Ints block = ints(rank, rank, counts[rank]);
      after.insert(after.end(), block.begin(), block.end());
      if (in_place && rank == world.rank) before.insert(before.end(), block.begin(), block.end());
      after.push_back(0);
      before.resize(after.size());
    }
    for (int& place : places) place -= static_cast<int>(after.size());
    const Ints own = ints(world.rank, world.rank, counts[world.rank]);
    Ints result = SpacedInt::laid_out(world.rank, before);
    CALL(form, Allgatherv, allgatherv, in_place ? MPI_IN_PLACE : own.data(), counts[world.rank],
         MPI_INT, result.data() + result.size(), counts.data(), places.data(),
         spaced.type_of(world.rank), world.comm);
    CHECK(result == SpacedInt::laid_out(world.rank, after));
  });
}

WORLD_CASE(scheduled, ranks_may_exchange_blocks_with_different_datatypes) {
  const SpacedInt spaced;
  MPI_Datatype type = spaced.type_of(world.rank);
  for_variants({0, 1, 257, 40'001}, [&](int count, Form form, bool in_place) {
    const auto column = [&](int to) {
      Ints all;
      for (int from = 0; from < world.size; ++from) {
        const Ints block = ints(from, from, count, to < 0 ? from * count : to * count);
        all.insert(all.end(), block.begin(), block.end());
      }
      return SpacedInt::laid_out(world.rank, all);
    };
    const Ints own = ints(world.rank, world.rank, count * world.size);
    const Ints start = SpacedInt::laid_out(world.rank, in_place ? own : Ints(own.size()));
    Ints result = start;
    CALL(form, Alltoall, alltoall, in_place ? MPI_IN_PLACE : own.data(), count, MPI_INT,
         result.data(), count, type, world.comm);
    CHECK(result == column(world.rank));
    result = start;
    CALL(form, Allgather, allgather, in_place ? MPI_IN_PLACE : own.data() + world.rank * count,
         count, MPI_INT, result.data(), count, type, world.comm);
    CHECK(result == column(-1));
  });
}

// The blocks lie in the reverse order of their ranks, with gaps. Unless it is in place, the two
// ways between a pair differ in size. Rank 1 has nothing to send or receive in the first round.
WORLD_CASE(scheduled, ranks_may_exchange_blocks_of_any_size) {
  const SpacedInt spaced;
  MPI_Datatype type = spaced.type_of(world.rank);
  for_variants({1, 2, 40'001}, [&](int count, Form form, bool in_place) {
    struct Side {
      Ints counts;
      Ints places;
      Ints values;
    };
    const auto describe = [&](bool sends) {
      Side side{Ints(world.size), Ints(world.size), {}};
      for (int peer = world.size - 1; peer >= 0; --peer) {
        const int from = sends ? world.rank : peer;
        const int to = sends ? peer : world.rank;
        const bool is_idle = count == 1 && (from == 1 || to == 1);
        side.counts[peer] = is_idle ? 0 : (1 + from + to * (in_place ? 1 : 2)) % 3 * count;
        side.places[peer] = static_cast<int>(side.values.size());
        const Ints block = ints(from, from, side.counts[peer], to);
        side.values.insert(side.values.end(), block.begin(), block.end());
        side.values.push_back(0);
      }
      return side;
    };
    const Side sent = describe(true);
    const Side wanted = describe(false);
    const Ints own = SpacedInt::laid_out(world.rank, sent.values);
    Ints result = in_place ? own : SpacedInt::laid_out(world.rank, Ints(wanted.values.size()));
    CALL(form, Alltoallv, alltoallv, in_place ? MPI_IN_PLACE : own.data(), sent.counts.data(),
         sent.places.data(), type, result.data(), wanted.counts.data(), wanted.places.data(), type,
         world.comm);
    CHECK(result == SpacedInt::laid_out(world.rank, wanted.values));
  });
}

WORLD_CASE(scheduled, pairs_with_padding_keep_their_layout) {
  struct Pair {
    double value;
    int rank;
  };
  for_variants({1, 30'001}, [&](int count, Form form, bool in_place) {
    std::vector<Pair> own(count);
    for (int i = 0; i < count; ++i)
      own[i] = {i % world.size == world.rank ? -1.0 * i : 1, world.rank};
    std::vector<Pair> result = in_place ? own : std::vector<Pair>(count);
    CALL(form, Allreduce, allreduce, in_place ? MPI_IN_PLACE : own.data(), result.data(), count,
         MPI_DOUBLE_INT, MPI_MINLOC, world.comm);
    for (int i = 0; i < count; ++i)
      CHECK(result[i].value == -i && result[i].rank == i % world.size);
  });
}

std::thread::id operating_thread;

WORLD_CASE(scheduled, own_operations_keep_rank_order_and_the_programs_thread) {
  operating_thread = std::this_thread::get_id();
  MPI_Op op = MPI_OP_NULL;
  // Each operand is a range of ranks, and the left one must end where the right one starts.
  const auto join = [](void* left, void* right, int* /*count*/, MPI_Datatype* /*type*/) {
    CHECK(std::this_thread::get_id() == operating_thread);
    CHECK_EQ(static_cast<int*>(left)[1], static_cast<int*>(right)[0]);
    static_cast<int*>(right)[0] = static_cast<int*>(left)[0];
  };
  MPI_Op_create(join, 0, &op);
  for (const Form form : kForms) {
    const Ints own{world.rank, world.rank + 1};
    Ints all(2);
    CALL(form, Allreduce, allreduce, own.data(), all.data(), 1, MPI_2INT, op, world.comm);
    CHECK(all == (Ints{0, world.size}));
  }
  MPI_Op_free(&op);
}

WORLD_CASE(scheduled, floats_have_the_same_bits_on_all_ranks_and_every_time) {
  Random random{static_cast<std::uint64_t>(world.rank)};
  for (const int count : {2, 5000, 200'003}) {
    std::vector<float> own(count);
    for (float& value : own)
      value = std::ldexp(static_cast<float>(random.below(2001) - 1000), random.below(30));
    own[0] = world.rank % 2 == 0 ? 0.0F : -0.0F;  // They compare as equal.
    for (MPI_Op op : {MPI_SUM, MPI_MIN}) {
      std::vector<float> first;
      for (int time = 0; time < 3; ++time) {
        if (world.rank == time) sleep_seconds(0.002);
        std::vector<float> result(count);
        CALL(Form::kNonblocking, Allreduce, allreduce, own.data(), result.data(), count, MPI_FLOAT,
             op, world.comm);
        if (time == 0) MPI_Bcast((first = result).data(), count, MPI_FLOAT, 0, world.comm);
        CHECK_EQ(std::memcmp(result.data(), first.data(), count * sizeof(float)), 0);
      }
    }
  }
}

// Only rank 0 waits for the collective that `start` begins. The others make no call until it tells
// them, through a file, that it is done.
template <typename Start>
void leave_to_keepers(const Group& world, const std::string& cue, Start start) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (world.rank == 0) sleep_seconds(0.05);  // Until the others' keepers sleep.
  start(&request);
  if (world.rank != 0) await_cue(cue);
  wait(request);
  if (world.rank == 0) give_cue(cue);
}

WORLD_CASE(scheduled, nonblocking_ones_finish_while_the_program_computes) {
  for (int i = 0; i < 40; ++i) world.barrier();  // Ranks of a host now have mailboxes.
  for (const int count : {1, 1'000'003}) {
    Ints values = ints(world.rank, world.rank, count);
    leave_to_keepers(world, "summed-" + std::to_string(count), [&](MPI_Request* request) {
      MPI_Iallreduce(MPI_IN_PLACE, values.data(), count, MPI_INT, MPI_SUM, world.comm, request);
    });
    CHECK(values == ints(0, world.size - 1, count));
  }
}

WORLD_CASE(scheduled, all_to_alls_in_place_finish_while_the_program_computes) {
  for (const int count : {2, 600'000}) {
    const Ints counts(world.size, count);
    Ints places;
    for (int rank = 0; rank < world.size; ++rank) places.push_back(rank * count);
    const Ints own = ints(world.rank, world.rank, count * world.size);
    Ints values = own;
    leave_to_keepers(world, "there-" + std::to_string(count), [&](MPI_Request* request) {
      MPI_Ialltoall(MPI_IN_PLACE, 0, MPI_INT, values.data(), count, MPI_INT, world.comm, request);
    });
    for (int from = 0; from < world.size; ++from) {
      CHECK(std::ranges::equal(std::span{values}.subspan(places[from], count),
                               ints(from, from, count, places[world.rank])));
    }
    leave_to_keepers(world, "back-" + std::to_string(count), [&](MPI_Request* request) {
      MPI_Ialltoallv(MPI_IN_PLACE, counts.data(), places.data(), MPI_INT, values.data(),
                     counts.data(), places.data(), MPI_INT, world.comm, request);
    });
    CHECK(values == own);
  }
}

WORLD_CASE(scheduled, the_programs_rounding_changes_no_bit) {
  const auto sum_is_one = [&](auto tiny, MPI_Datatype type, const char* cue) {
    auto value = world.rank == 0 ? 1 : tiny;
    std::fesetround(FE_UPWARD);
    leave_to_keepers(world, cue, [&](MPI_Request* request) {
      MPI_Iallreduce(MPI_IN_PLACE, &value, 1, type, MPI_SUM, world.comm, request);
    });
    CHECK_EQ(std::fegetround(), FE_UPWARD);
    std::fesetround(FE_TONEAREST);
    return value == 1;
  };
  CHECK(sum_is_one(1e-20F, MPI_FLOAT, "rounded"));
  CHECK(sum_is_one(1e-50L, MPI_LONG_DOUBLE, "rounded-long"));
}

WORLD_CASE(scheduled, many_may_be_open_and_outlive_their_handles) {
  constexpr int kOpen = 200;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(world.comm, &comm);
  std::vector<Ints> sums;
  std::vector<Buffer> buffers;
  buffers.reserve(kOpen);
  Requests requests;
  for (int i = 0; i < kOpen; ++i) {
    Ints& sum = sums.emplace_back(ints(world.rank, world.rank, i % 50 == 0 ? 50'000 : i));
    MPI_Iallreduce(MPI_IN_PLACE, sum.data(), static_cast<int>(sum.size()), MPI_INT, MPI_SUM, comm,
                   &requests.emplace_back());
    Buffer& buffer = buffers.emplace_back(3 * i, Shape::kTriples);
    if (world.rank == i % world.size) buffer.fill(i);
    MPI_Ibcast(buffer.data(), buffer.count(), buffer.type(), i % world.size, comm,
               &requests.emplace_back());
    buffer.free_type();
    if (i % 64 == 0) MPI_Barrier(comm);
  }
  MPI_Comm_free(&comm);
  std::ranges::reverse(requests);
  for (MPI_Request& request : requests) wait(request);
  for (int i = 0; i < kOpen; ++i) {
    CHECK(sums[i] == ints(0, world.size - 1, static_cast<int>(sums[i].size())));
    buffers[i].expect(3 * i, i);
  }
}

WORLD_CASE(scheduled, persistent_ones_read_their_buffers_at_each_start) {
  using Init = int (*)(void*, int, MPI_Datatype, int, MPI_Comm, MPI_Info, MPI_Request*);
  std::array buffers{Buffer{kMedium, Shape::kScattered}, Buffer{kMedium}};
  Requests requests;
  for (Buffer& buffer : buffers) {
    reinterpret_cast<Init>(find_persistent("Bcast"))(buffer.data(), buffer.count(), buffer.type(),
                                                     0, world.comm, MPI_INFO_NULL,
                                                     &requests.emplace_back());
  }
  for (int round = 0; round < 5; ++round) {
    for (Buffer& buffer : buffers) {
      if (world.rank == 0) {
        buffer.fill(round);
      } else {
        buffer.clear();
      }
    }
    MPI_Startall(2, requests.data());
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    for (const Buffer& buffer : buffers) buffer.expect(kMedium, round);
  }
  for (MPI_Request& request : requests) MPI_Request_free(&request);
}

WORLD_CASE(scheduled, a_buffer_that_is_too_short_is_an_error) {
  const ErrorsReturn errors{world.comm};
  Ints values{1, 2};
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(values.data(), world.rank == 0 ? 2 : 1, MPI_INT, 0, world.comm, &request);
  // A rank that gets the data from another rank than the root has what it asked for.
  int truncated = error_class(MPI_Wait(&request, MPI_STATUS_IGNORE)) == MPI_ERR_TRUNCATE ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &truncated, 1, MPI_INT, MPI_SUM, world.comm);
  CHECK(truncated > 0);
}

WORLD_CASE(scheduled, communicators_keep_none_of_a_collectives_memory) {
  std::vector<MPI_Comm> all(options().light ? 50 : 2000);
  for (MPI_Comm& comm : all) MPI_Comm_dup(world.comm, &comm);
  Ints values(8000);
  const auto sum_on = [&](MPI_Comm comm) {
    CALL(Form::kNonblocking, Allreduce, allreduce, MPI_IN_PLACE, values.data(), 8000, MPI_INT,
         MPI_SUM, comm);
  };
  for (std::size_t i = 0; i < all.size(); ++i) sum_on(world.comm);
  const auto before = static_cast<long long>(mallinfo2().uordblks);
  for (MPI_Comm comm : all) sum_on(comm);
  CHECK_LE(static_cast<long long>(mallinfo2().uordblks) - before, kMiB);
  for (MPI_Comm& comm : all) MPI_Comm_free(&comm);
}

// A schedule is kept for later calls. Each call here differs from the one before in one respect.
WORLD_CASE(scheduled, a_call_takes_no_schedule_of_another_shape) {
  constexpr int kCount = 40'002;
  MPI_Comm reversed = MPI_COMM_NULL;
  MPI_Comm_split(world.comm, 0, -world.rank, &reversed);
  for (int call = 0; call < 48; ++call) {
    const int bits = call % 16 ^ call % 16 >> 1;
    const Group group{(bits & 1) != 0 ? reversed : world.comm};
    const int root = bits >> 1 & 1;
    const bool in_place = (bits & 4) != 0 && group.rank == root;
    const bool wide = (bits & 8) != 0;  // No sum carries from one half into the other.
    const Ints own = ints(group.rank, group.rank, kCount, call);
    Ints result = in_place ? own : Ints(kCount);
    CALL(Form::kNonblocking, Reduce, reduce, in_place ? MPI_IN_PLACE : own.data(), result.data(),
         wide ? kCount / 2 : kCount, wide ? MPI_INT64_T : MPI_INT, MPI_SUM, root, group.comm);
    CHECK(group.rank != root || result == ints(0, world.size - 1, kCount, call));
  }
  MPI_Comm_free(&reversed);
}

// The allocator gives a new group the address of the last one.
WORLD_CASE(scheduled, a_new_communicator_has_nothing_of_a_freed_one) {
  for (int round = 0; round < 12; ++round) {
    const int size = world.size - round % 2;
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(world.comm, world.rank < size ? 0 : MPI_UNDEFINED, 0, &part);
    if (part == MPI_COMM_NULL) continue;
    MPI_Barrier(part);
    for (const Form form : kForms) {
      int ranks = 1;
      CALL(form, Allreduce, allreduce, MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, part);
      CHECK_EQ(ranks, size);
    }
    MPI_Comm_free(&part);
  }
}

// This must be the job's first case. Open MPI makes a process of another host when it is first
// needed.
WORLD_CASE(scheduled_first, a_barrier_makes_only_the_processes_that_it_talks_to) {
  const auto count_processes = [] {
    using List = void* (*)(std::size_t*);
    std::size_t count = 0;
    std::free(reinterpret_cast<List>(dlsym(RTLD_DEFAULT, "ompi_proc_get_allocated"))(&count));
    return static_cast<long long>(count);
  };
  const long long before = count_processes();
  const Tally tally;
  CALL(Form::kNonblocking, Barrier, barrier, world.comm);
  tally.expect_rise("collectives", 1);
  CHECK_LE(count_processes() - before, 1);
}

}  // namespace
}  // namespace roceway::mpi_test
