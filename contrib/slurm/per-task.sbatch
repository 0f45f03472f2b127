#!/bin/bash
# Selects Roceway in each task, as a wrapper around the program.
#   sbatch [OPTION]... per-task.sbatch PROGRAM [ARGUMENT]...
# `roceway` must be in PATH, and installed at the same path on every node.
#SBATCH --job-name=roceway
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=10
set -euo pipefail

srun --mpi=pmix roceway run "${@:?name the program after the script}"
