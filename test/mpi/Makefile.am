# The MPI test programs.
