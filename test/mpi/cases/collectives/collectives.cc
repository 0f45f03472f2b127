// Open MPI's collectives, which send through the PML. Each is called in its blocking and its
// nonblocking form.
#include <utility>
#include <vector>

#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

using Numbers = std::vector<int>;

constexpr std::array kCounts{1, 1500, 70'001};

// What rank `from` has for rank `to`, appended to `numbers`.
Numbers block(int count, int from, int to, Numbers numbers = {}) {
  for (int i = 0; i < count; ++i) {
    numbers.push_back(i * 64 + from * 8 + to);
  }
  return numbers;
}

Numbers blocks_from_all(const Group& world, int count, int to) {
  Numbers numbers;
  for (int from = 0; from < world.size; ++from) {
    numbers = block(count, from, to, std::move(numbers));
  }
  return numbers;
}

Numbers blocks_for_all(const Group& world, int count, int from) {
  Numbers numbers;
  for (int to = 0; to < world.size; ++to) {
    numbers = block(count, from, to, std::move(numbers));
  }
  return numbers;
}

// The sum of the blocks that the first `ranks` ranks have for `to`.
Numbers sum(int ranks, int count, int to) {
  Numbers numbers = block(count, 0, to);
  for (int& number : numbers) {
    number = number * ranks + 4 * ranks * (ranks - 1);
  }
  return numbers;
}

// `call` passes the collective its arguments, given the function and where the result goes.
template <typename Blocking, typename Starting, typename Call>
void check_both(Blocking blocking, Starting starting, const Numbers& expected, Call call,
                Place place = Place{}) {
  Numbers in(expected.size());
  call(blocking, in.data());
  check(in == expected, "the blocking form gives the right result", place);
  in.assign(in.size(), 0);
  MPI_Request request = MPI_REQUEST_NULL;
  call([&](auto... arguments) { starting(arguments..., &request); }, in.data());
  wait(request);
  check(in == expected, "the non-blocking form gives the right result", place);
}

WORLD_CASE(collectives, barrier_waits_for_the_last_rank) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (world.rank == 0) {
    for (int other = 1; other < world.size; ++other) {
      world.with(other).await_signal();
    }
    MPI_Ibarrier(world.comm, &request);
  } else {
    MPI_Ibarrier(world.comm, &request);
    CHECK(stays_pending(request));
    world.with(0).signal();
  }
  wait(request);
}

WORLD_CASE(collectives, broadcast_from_every_root) {
  for (int root = 0; root < world.size; ++root) {
    for (const int size : kSizes) {
      Buffer first{size, Shape::kScattered};
      Buffer second{size};
      if (world.rank == root) {
        first.fill(1);
        second.fill(2);
      }
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Ibcast(second.data(), second.count(), second.type(), root, world.comm, &request);
      MPI_Bcast(first.data(), first.count(), first.type(), root, world.comm);
      wait(request);
      first.expect(size, 1);
      second.expect(size, 2);
    }
  }
}

WORLD_CASE(collectives, reductions_add_up) {
  const int root = world.size - 1;
  for (const int count : kCounts) {
    const Numbers out = block(count, world.rank, 0);
    const Numbers total = sum(world.size, count, 0);
    const auto to_all = [&](auto function, int* in) {
      function(out.data(), in, count, MPI_INT, MPI_SUM, world.comm);
    };
    check_both(MPI_Allreduce, MPI_Iallreduce, total, to_all);
    check_both(MPI_Scan, MPI_Iscan, sum(world.rank + 1, count, 0), to_all);
    check_both(MPI_Reduce, MPI_Ireduce, world.rank == root ? total : Numbers{},
               [&](auto function, int* in) {
                 function(out.data(), in, count, MPI_INT, MPI_SUM, root, world.comm);
               });
    const Numbers for_all = blocks_for_all(world, count, world.rank);
    check_both(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block,
               sum(world.size, count, world.rank), [&](auto function, int* in) {
                 function(for_all.data(), in, count, MPI_INT, MPI_SUM, world.comm);
               });
  }
}

WORLD_CASE(collectives, blocks_reach_their_places) {
  for (const int count : kCounts) {
    const Numbers out = blocks_for_all(world, count, world.rank);
    const Numbers gathered = blocks_from_all(world, count, 0);
    const auto to_all = [&](auto function, int* in) {
      function(out.data(), count, MPI_INT, in, count, MPI_INT, world.comm);
    };
    const auto rooted = [&](auto function, int* in) {
      function(out.data(), count, MPI_INT, in, count, MPI_INT, 0, world.comm);
    };
    check_both(MPI_Alltoall, MPI_Ialltoall, blocks_from_all(world, count, world.rank), to_all);
    check_both(MPI_Allgather, MPI_Iallgather, gathered, to_all);
    check_both(MPI_Gather, MPI_Igather, world.rank == 0 ? gathered : Numbers{}, rooted);
    check_both(MPI_Scatter, MPI_Iscatter, block(count, 0, world.rank), rooted);
  }
}

WORLD_CASE(collectives, alltoallv_mixes_protocols) {
  Numbers out;
  Numbers expected;
  Numbers counts;
  Numbers offsets;
  for (int other = 0; other < world.size; ++other) {
    counts.push_back(kCounts.at(static_cast<std::size_t>(other + world.rank + 1) % 3));
    offsets.push_back(static_cast<int>(out.size()));
    out = block(counts.back(), world.rank, other, std::move(out));
    expected = block(counts.back(), other, world.rank, std::move(expected));
  }
  check_both(MPI_Alltoallv, MPI_Ialltoallv, expected, [&](auto function, int* in) {
    function(out.data(), counts.data(), offsets.data(), MPI_INT, in, counts.data(), offsets.data(),
             MPI_INT, world.comm);
  });
}

}  // namespace
}  // namespace roceway::mpi_test
