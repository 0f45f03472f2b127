# The tests of buffers on GPUs, against the stand-ins of test/gpu.
# shellcheck shell=bash disable=SC2154 # See plan.sh.

# Where the kinds of memory are mixed, the first topic cannot tell which protocol to expect.
plan_gpu_briefly() { # SECONDS
  check gpu/mixed "$1" STAND_IN_GPU_MIXED=1 cases_on_gpu cuda 2+2 --light "${topics[@]:1}" scheduled one_sided
  check gpu/every-collective "$1" gpu_cases cuda 2+2 every_collective
}

plan_gpu_threads() { # SECONDS
  check gpu/threads "$1" STAND_IN_GPU_MIXED=1 "$yield" cases_on_gpu hip 2+2 --light --thread-multiple \
    threads scheduled_threads one_sided_threads
}

plan_gpu() {
  plan_gpu_briefly 180
  plan_gpu_threads 180
  check gpu/network 180 cases_on_gpu hip 1+1 --light "${topics[@]}" scheduled one_sided
  check gpu/shared-memory 180 STAND_IN_HIP_5=1 STAND_IN_GPU_MIXED=1 cases_on_gpu hip 2 --light "${topics[@]:1}" one_sided
  check gpu/loss 300 LOSS=50 cases_on_gpu cuda 1+1 --light --nonzero=retransmissions "${topics[@]}" scheduled \
    one_sided
  check gpu/no-credit 120 ROCEWAY_EAGER_MEMORY=64k cases_on_gpu cuda 1+1 --light cancel stress
  check gpu/without-our-schedules 120 OMPI_MCA_coll=^roceway gpu_cases hip 2+2 --zero=collectives every_collective
  check gpu/cuda 60 gpu_cases cuda 1+1 gpu
  check gpu/hip 60 gpu_cases hip 2 gpu
  check gpu/with-threads 60 gpu_cases cuda 1+1 --thread-multiple gpu
  check gpu/direct-without-nics 60 ROCEWAY_GPU_DIRECT=on gpu_cases cuda 2+2 --zero=gpu_registrations gpu_indirect
  check gpu/window 60 window_on_a_gpu
  check gpu/failure 60 failing_gpu
  check gpu/query 60 CLEAN_ENV=1 gpu_query
  check gpu/info 60 info_lists_gpus
  check gpu/check 120 gpu_check_between_hosts
  check gpu/check-packed 180 gpu_check_from_its_pack
  check gpu/open-mpi-5 60 open_mpi_5_gpu_cases
}
