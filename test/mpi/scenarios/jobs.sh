# Jobs that must succeed.
# shellcheck shell=bash disable=SC2154 # See common.sh.

# Roceway has nothing to say about a healthy job.
cases() { # PLACEMENT ARGUMENT...
  start_job "$1" "${mpi_cases[@]}" "${@:2}"
  expect_success
  expect_messages 0
}

# The ranks fill one host after another. Open MPI 5 fails to deal them out in turns to unequal hosts.
cases_in_blocks() { # As cases.
  start_job "$1" --map-by slot "${mpi_cases[@]}" "${@:2}"
  expect_success
  expect_messages 0
}

# Where the kernel refuses single copies, each rank may say so.
cases_in_container() { # As cases.
  start_job "$1" "${mpi_cases[@]}" "${@:2}"
  expect_success
}

cases_with_memory() { # GIB PLACEMENT ARGUMENT...
  local available
  available=$(awk '/^MemAvailable:/ { print int($2 / 1048576) }' /proc/meminfo)
  ((available >= $1)) || skip "needs $1 GiB of memory, and $available are available"
  cases "${@:2}"
}

# The children share the slots of their parents.
spawning() { # ARGUMENT...
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=node:oversubscribe \
    OMPI_MCA_mpi_yield_when_idle=1 start_job 1+1 "${mpi_cases[@]}" "$@" spawn
  finish_job
  # The shell tells of the launcher's own death, which that of Open MPI 5.0.7 meets now and then.
  if [[ $(mpirun --version) != *' 4.'* ]] && grep -qE 'line [0-9]+: +[0-9]+ (Aborted|Segmentation)' output; then
    skip "mpirun itself has crashed"
  fi
  ((job_status == 0)) || fail "the job ended with status $job_status"
  expect_messages 0
}

stopped_for() { # SECONDS one|all
  local stopped=() expected=()
  [[ $2 == all ]] || expected=(--nonzero=peers_stopped)
  start_job 1+1 "${mpi_cases[@]}" "${expected[@]}" absence.traffic_resumes_after_a_stop
  await_cue ready
  stopped=("$(<ready)")
  kill -STOP "${stopped[0]}"
  touch go
  await_cue sent
  if [[ $2 == all ]]; then
    stopped=("$(<sent)" "${stopped[0]}")
    kill -STOP "${stopped[0]}"
  fi
  sleep "$1"
  kill -CONT "${stopped[@]}"
  expect_success
  if [[ $2 == all || -n $stock ]]; then
    expect_messages 0
  else
    expect_message_with '\bh2\b' stopped
  fi
}

# The others must notice, or they would wait for messages that it never sends.
collectives_turned_off_on_one_rank() {
  needs_roceway
  # shellcheck disable=SC2016 # The rank's shell expands them.
  start_job 2+2 bash -c '((OMPI_COMM_WORLD_RANK != 3)) || export OMPI_MCA_coll=^roceway; exec "$@"' \
    rank "${mpi_cases[@]}" --light --zero=collectives collectives
  expect_success
}
