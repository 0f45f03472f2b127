#!/bin/bash
# Starts an MPI program with mpirun, which takes the nodes and the number of ranks from Slurm.
#   sbatch [OPTION]... mpirun.sbatch PROGRAM [ARGUMENT]...
# `roceway` must be in PATH, and installed at the same path on every node.
#SBATCH --job-name=roceway
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=10
set -euo pipefail

roceway run mpirun "${@:?name the program after the script}"
