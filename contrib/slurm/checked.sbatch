#!/bin/bash
# Checks the paths between the job's nodes, and starts an MPI program only if they have no fault.
#   [CHECK_OPTIONS=...] sbatch [OPTION]... checked.sbatch PROGRAM [ARGUMENT]...
# `roceway` must be in PATH, and installed at the same path on every node.
#SBATCH --job-name=roceway
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=10
set -euo pipefail

read -ra options <<<"${CHECK_OPTIONS:-}"
srun --mpi=pmix --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 roceway check "${options[@]}"
roceway run srun --mpi=pmix "${@:?name the program after the script}"
