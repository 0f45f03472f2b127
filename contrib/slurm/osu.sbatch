#!/bin/bash
# Runs OSU micro-benchmarks between two nodes, over Roceway and then over Open MPI's default.
#   sbatch [OPTION]... osu.sbatch FOLDER [BENCHMARK_OPTION]...
# `roceway` must be in PATH, and installed at the same path on every node.
#SBATCH --job-name=roceway-osu
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --time=30
set -euo pipefail

folder=${1:?name the folder that the benchmarks are installed under after the script}
shift

for name in osu_latency osu_bw osu_mbw_mr osu_allreduce; do
  program=$(find -L "$folder" -type f -executable -name "$name" -print -quit)
  if [[ -z $program ]]; then
    echo "There is no $name under $folder" >&2
    exit 1
  fi
  echo "== $name over Roceway"
  roceway run srun --mpi=pmix "$program" "$@"
  echo "== $name over Open MPI's default"
  srun --mpi=pmix "$program" "$@"
done
