# The Open MPI components.
