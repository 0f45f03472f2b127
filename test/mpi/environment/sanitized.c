// A user's program, for ThreadSanitizer and an ordinary Roceway. With an argument the program has a
// race.
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int total;

static void* add_one(void* unused) {
  ++total;
  return unused;
}

// The keeper receives the message while rank 0 sleeps.
static void exchange(int rank, int size) {
  char* const out = malloc((size_t)size);
  char* const in = calloc(1, (size_t)size);
  MPI_Request request;
  memset(out, 1, (size_t)size);
  MPI_Irecv(in, size, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, &request);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) usleep(50000);
  MPI_Request send;
  MPI_Isend(out, size, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, &send);
  usleep(150000);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Wait(&send, MPI_STATUS_IGNORE);
  if (memcmp(in, out, (size_t)size) != 0) abort();
  free(in);
  free(out);
}

int main(int argc, char** argv) {
  int rank = 0;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  pthread_t other;
  if (argc > 1) pthread_create(&other, NULL, add_one, NULL);
  exchange(rank, 4000);
  exchange(rank, 1000000);
  add_one(NULL);
  if (argc > 1) pthread_join(other, NULL);
  MPI_Finalize();
  return total == 0;
}
