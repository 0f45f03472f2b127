// An OpenSHMEM job: puts, gets, atomics and a lock, each with its data checked.
#include <shmem.h>
#include <stdio.h>

enum { kMost = 1 << 18, kRounds = 50 };

static long counter, guarded, lock;
static int narrow;
static long own[kMost];

static long value(int from, int index) { return from * 7919L + index; }

static void expect(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "rank %d: wrong data from %s\n", shmem_my_pe(), what);
  shmem_global_exit(1);
}

int main(void) {
  shmem_init();
  const int rank = shmem_my_pe();
  const int size = shmem_n_pes();
  const int next = (rank + 1) % size;
  const int previous = (rank + size - 1) % size;
  long* const heap = shmem_malloc(sizeof own);

  for (int count = 1; count <= kMost; count *= 8) {
    for (int i = 0; i < count; ++i) own[i] = value(rank, i + count);
    shmem_long_put(heap, own, count, next);
    shmem_barrier_all();
    for (int i = 0; i < count; ++i) {
      expect(heap[i] == value(previous, i + count), "a put");
      own[i] = -1;
    }
    shmem_long_get(own, heap, count, next);
    for (int i = 0; i < count; ++i) expect(own[i] == value(rank, i + count), "a get");
    shmem_barrier_all();
  }

  for (int i = 0; i < kRounds; ++i) {
    shmem_long_atomic_fetch_add(&counter, 1, 0);
    shmem_int_atomic_add(&narrow, 2, 0);
    shmem_set_lock(&lock);
    shmem_long_p(&guarded, shmem_long_g(&guarded, 0) + 1, 0);
    shmem_clear_lock(&lock);
  }
  shmem_barrier_all();
  expect(shmem_long_atomic_fetch(&counter, 0) == (long)kRounds * size, "64-bit atomics");
  expect(shmem_int_atomic_fetch(&narrow, 0) == 2 * kRounds * size, "32-bit atomics");
  expect(shmem_long_g(&guarded, 0) == (long)kRounds * size, "updates under a lock");
  shmem_barrier_all();

  if (rank == 0) printf("%d ranks got the right data\n", size);
  shmem_free(heap);
  shmem_finalize();
  return 0;
}
