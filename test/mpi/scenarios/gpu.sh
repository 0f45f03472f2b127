# Jobs with buffers on the stand-ins for GPUs.
# shellcheck shell=bash disable=SC2154 # See common.sh.

readonly gpu_libraries=$MPI_TEST_BUILD/test/gpu/.libs

use_gpu() { # cuda|hip
  needs_roceway
  export STAND_IN_GPU=$gpu_libraries/libcuda.so.1
  [[ $1 == cuda ]] || STAND_IN_GPU=$gpu_libraries/libamdhip64.so.6
}

gpu_cases() { # cuda|hip PLACEMENT ARGUMENT...
  use_gpu "$1"
  cases "${@:2}"
}

# All buffers of the cases lie on the GPU.
cases_on_gpu() { # cuda|hip PLACEMENT ARGUMENT...
  use_gpu "$1"
  # A sanitizer would otherwise insist on being the first library.
  export ASAN_OPTIONS=verify_asan_link_order=0:${ASAN_OPTIONS:-}
  start_job "$2" env "LD_PRELOAD=$gpu_libraries/on_gpu.so" "${mpi_cases[@]}" --nonzero=gpu_bytes_staged \
    --on-gpu "${@:3}"
  expect_success
  expect_messages 0
}

window_on_a_gpu() {
  use_gpu cuda
  start_job 1+1 "${mpi_cases[@]}" gpu_window
  expect_success
  expect_messages 1
  expect_message_with "refuses a window in a GPU's own memory" 'managed memory'
}

failing_gpu() {
  use_gpu cuda
  start_job 1+1 "${mpi_cases[@]}" gpu_failure
  finish_job
  ((job_status != 0)) || fail "the job went on"
  expect_message_with 'h2 cannot use a buffer on a GPU' 'error 700 in cuMemcpyAsync'
}

# Open MPI 5 needs no option. A job that opts out gets Open MPI's own answer.
gpu_query() {
  needs_roceway
  local job=(-np 2 -H "h1,h2" "${mpi_cases[@]}" gpu_query) with_option=("$roceway" run --no-host-check --gpu mpirun)
  "${with_option[@]}" "${job[@]}" || fail "the query says no with --gpu"
  [[ $(mpirun --version) == *' 4.'* ]] || mpi 1+1 "${mpi_cases[@]}" gpu_query || fail "the query says no"
  eval "$("$roceway" env --gpu)"
  mpirun --mca pml ob1 "${job[@]}" --stock >output 2>&1 || true
  grep -q 'MPIX_Query_cuda_support() == 1' output || fail "the query says yes under ob1: $(<output)"
}

info_lists_gpus() {
  needs_roceway
  local found
  found=$(LD_LIBRARY_PATH=$gpu_libraries "$roceway" info --json |
    jq -r '.gpu_drivers[] | [.vendor, .version, .devices[]] | join(",")' | xargs)
  [[ $found == 'CUDA,12.4,Stand-in 0,Stand-in 1 HIP,6.2,Stand-in 0,Stand-in 1' ]] || fail "info found: $found"
}

open_mpi_5_gpu_cases() {
  [[ $(mpirun --version) != *' 4.'* ]] || skip "only Open MPI 5 can be taught to copy a GPU's memory"
  gpu_cases cuda 1+1 gpu_open_mpi_5
}

gpu_check_passes() { # PROGRAM [ARGUMENT]...
  needs_roceway
  "$@" | tee output
  (($(grep -c '^device memory: all results are right' output) == $(grep -c '^==' output))) ||
    fail "not all was checked"
  grep -q '^ 4194304 ' output || fail "nothing was timed"
}

gpu_check_between_hosts() {
  gpu_check_passes "$here/../../contrib/gpu-check" --build "$MPI_TEST_BUILD" --stand-in=hip --hosts 'h1, h2'
}

# The pack runs where Open MPI's, PMIx's and UCX's own folders are empty.
gpu_check_from_its_pack() {
  [[ $(mpirun --version) == *' 4.'* ]] || skip "only Open MPI 4.1 can be packed"
  "$here/../../contrib/gpu-check" --build "$MPI_TEST_BUILD" --pack pack
  # shellcheck disable=SC2016 # The inner shell expands it.
  gpu_check_passes unshare --mount bash -ec '
    for folder in /usr/lib/*/{openmpi,pmix2,ucx} /usr/share/openmpi /etc/openmpi; do mount -t tmpfs none "$folder"; done
    exec env -i PATH=/usr/bin:/bin HOME="$PWD" pack/gpu-check --stand-in'
}
