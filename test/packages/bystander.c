// Prints which libraries an MPI job has loaded and which signals it catches, once it has a window.
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static void print_from(const char* path, const char* wanted, const char* start) {
  char line[1024];
  FILE* const file = fopen(path, "r");
  while (fgets(line, sizeof line, file) != NULL) {
    // Open MPI keeps some components that it has looked at and not chosen.
    if (strstr(line, wanted) != NULL && strstr(line, "/mca_") == NULL)
      fputs(strstr(line, start), stdout);
  }
  fclose(file);
}

int main(int argc, char** argv) {
  MPI_Win window;
  void* memory = NULL;
  MPI_Init(&argc, &argv);
  MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
  print_from("/proc/self/maps", ".so", "/");
  print_from("/proc/self/status", "SigCgt", "SigCgt");
  print_from("/proc/self/status", "Threads", "Threads");
  MPI_Win_free(&window);
  MPI_Finalize();
  return 0;
}
