// An MPI job for any MPI: messages of every protocol's size, a reduction and one-sided calls, each
// with its data checked.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kMost = 1 << 20 };

static int rank, size;
static int out[kMost], in[kMost];

static int value(int from, int index) { return from * 7919 + index; }

static void expect(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "rank %d: wrong data from %s\n", rank, what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void expect_from(int from, int count, const char* what) {
  for (int i = 0; i < count; ++i) {
    expect(in[i] == value(from, i), what);
    in[i] = -1;
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int next = (rank + 1) % size;
  const int previous = (rank + size - 1) % size;
  for (int i = 0; i < kMost; ++i) out[i] = value(rank, i);

  for (int count = 1; count <= kMost; count *= 4) {
    MPI_Sendrecv(out, count, MPI_INT, next, 0, in, count, MPI_INT, previous, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    expect_from(previous, count, "a message");
  }
  MPI_Allreduce(out, in, kMost, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  expect_from(size - 1, kMost, "a reduction");

  MPI_Win window;
  MPI_Win_create(in, sizeof in, sizeof *in, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  for (int count = 1; count <= kMost; count *= 32) {
    MPI_Win_fence(0, window);
    MPI_Put(out, count, MPI_INT, next, 0, count, MPI_INT, window);
    MPI_Win_fence(0, window);
    expect_from(previous, count, "a put");
  }
  const int one = 1;
  int seen = 0;
  in[0] = 0;
  MPI_Win_fence(0, window);
  for (int i = 0; i < 100; ++i) MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
  MPI_Win_fence(0, window);
  MPI_Get(&seen, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  expect(seen == 100 * size, "accumulates");
  MPI_Win_free(&window);

  if (rank == 0) printf("%d ranks got the right data\n", size);
  MPI_Finalize();
  return 0;
}
