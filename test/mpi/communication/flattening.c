// Counts how often one-sided calls walk a derived datatype, by standing in for the function of Open
// MPI's that does it. It is linked with -rdynamic.
#define _GNU_SOURCE 1

#include <dlfcn.h>
#include <malloc.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { kBlocks = 8, kInts = 64, kRounds = 5000 };

static int walks;
static int* exposed;
static MPI_Win window;

int opal_convertor_raw(void* convertor, void* blocks, void* count, void* size) {
  int (*const real)(void*, void*, void*, void*) = dlsym(RTLD_NEXT, "opal_convertor_raw");
  ++walks;
  return real(convertor, blocks, count, size);
}

static void require(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "failed: %s\n", what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void put_with_stride(MPI_Datatype type, int stride) {
  const int ones[kBlocks] = {1, 1, 1, 1, 1, 1, 1, 1};
  memset(exposed, 0, kInts * sizeof(int));
  MPI_Put(ones, kBlocks, MPI_INT, 0, 0, 1, type, window);
  MPI_Win_flush(0, window);
  for (int i = 0; i < kInts; ++i) {
    require(exposed[i] == (i % stride == 0 && i / stride < kBlocks), "a put follows its datatype");
  }
}

// A new datatype often has the address of the last, and must not get that one's blocks.
static void use_new_datatypes(void) {
  for (int round = 0; round < kRounds; ++round) {
    const int stride = 2 + round % 5;
    const int before = walks;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Datatype copy = MPI_DATATYPE_NULL;
    MPI_Type_vector(kBlocks, 1, stride, MPI_INT, &type);
    MPI_Type_commit(&type);
    for (int i = 0; i < 3; ++i) put_with_stride(type, stride);
    require(walks == before + 1, "a datatype is walked once");
    MPI_Type_dup(type, &copy);
    MPI_Type_free(&type);
    put_with_stride(copy, stride);
    MPI_Type_free(&copy);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Win_allocate(kInts * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_SELF, &exposed,
                   &window);
  MPI_Win_lock_all(0, window);
  use_new_datatypes();
  const size_t heap = mallinfo2().uordblks;
  use_new_datatypes();
  require(mallinfo2().uordblks < heap + kRounds * 16, "a datatype takes its blocks with it");
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  return MPI_Finalize();
}
