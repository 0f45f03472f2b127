# Jobs that hang or only seem to, as roceway why and they themselves see it. They run side by side on
# three hosts, each under the name of its mode. LAUNCHER is mpirun or srun.
# shellcheck shell=bash disable=SC2154 # See ../scenario.

declare -A launchers=()

under_slurm() { # SCENARIO [ARGUMENT]...
  needs_program srun slurm-client
  unset TMPDIR # It is that of h1, and Slurm would hand it to all nodes.
  exec "$contrib/lab/slurm" "$here/scenario" "$@"
}

start_sick() { # LAUNCHER MODE [RANKS_PER_HOST]
  local each=${3:-1}
  local launch=(mpi "$each+$each+$each")
  [[ $1 == mpirun ]] || launch=("$roceway" run --no-host-check srun --mpi=pmix --nodes=3
    "--ntasks-per-node=$each" --distribution=cyclic)
  ln -s "$programs/sick_job" "$2"
  ROCEWAY_HANG_TIMEOUT=2s "${launch[@]}" "./$2" "$2" >"$2.out" 2>&1 &
  launchers[$2]=$!
}

expect_why() { # HOST MODE STATUS REGULAR_EXPRESSION...
  local status=0
  on "$1" "$roceway" why "$2" >"$2.why" || status=$?
  cat "$2.why"
  ((status == $3)) || fail "roceway why $2 ended with $status"
  expect_text "$2.why" "${@:4}"
}

why_shows() { # MODE FILTER
  "$roceway" why --json "$1" >"$1.json" 2>/dev/null || true
  jq -e ".jobs[0] | $2" "$1.json" >/dev/null 2>&1 && [[ -s $1.json ]]
}

# The job says it by itself, and so does a host that is asked.
expect_deadlock() { # MODE KIND FIRST_LINE [REGULAR_EXPRESSION]...
  await "the verdict of $1" grep -q '^roceway: Deadlock' "$1.out"
  expect_text "$1.out" "^roceway: Deadlock: $3"
  expect_why h3 "$1" 3 "^Deadlock: $3" "${@:4}"
  why_shows "$1" '.outcome == "deadlock"' || fail "the JSON of $1 has no deadlock"
  expect_json "$1.json" '.jobs[0] | [.causes[0].kind, .stuck, [.ranks[].host]]' \
    "[\"$2\",[0,1,2],[\"h1\",\"h2\",\"h3\"]]"
  [[ $(grep -c '^roceway: Deadlock' "$1.out") == 1 ]] || fail "$1 has not spoken just once"
  # shellcheck disable=SC2046 # They are numbers.
  kill -KILL $(jq '.jobs[0].ranks[].pid' "$1.json")
}

deadlocks() { # LAUNCHER
  local mode modes=(tag source coll final lock fence unsafe)
  for mode in "${modes[@]}"; do start_sick "$1" "$mode"; done
  expect_deadlock source near_miss 'rank 0 waits in a probe for rank 1 .* is from rank 2'
  expect_deadlock coll different_collectives '.* rank 0 is in MPI_Allreduce .* ranks 1-2 are in MPI_Barrier'
  expect_deadlock final finalized 'ranks 1-2 are in MPI_Finalize, while rank 0 waits to receive from any'
  expect_deadlock lock lock 'ranks 0-2 wait for an exclusive lock .* held by the next rank' '0 -> 1 -> 2 -> 0'
  expect_deadlock fence different_collectives '.* rank 2 is in MPI_Barrier .* ranks 0-1 are in MPI_Win_fence'
  expect_deadlock unsafe cycle '3 ranks wait for each other in a cycle, 0 -> 1 -> 2 -> 0; each sends' \
    '^  ranks 0-2 wait to send to the next rank .* 1000000 bytes'
  await "a second timeout" why_shows tag '.quiet_seconds > 6'
  expect_deadlock tag near_miss \
    'ranks 0-2 wait to receive from the previous rank \(tag 6, MPI_COMM_WORLD\), but .* has tag 5'
  wait
}

# In these, the worker does not see the call that the program is blocked in.
unseen_deadlocks() { # LAUNCHER
  local mode
  for mode in waitall thread-waits dup; do start_sick "$1" "$mode"; done
  expect_deadlock waitall cycle '3 ranks wait for each other in a cycle, 0 -> 2 -> 1 -> 0'
  expect_deadlock thread-waits cycle '3 ranks wait for each other in a cycle, 0 -> 2 -> 1 -> 0'
  expect_deadlock dup cycle '. ranks wait for each other in a cycle' \
    'rank 2 has not arrived in MPI_Iallreduce on MPI_COMM_WORLD, where ranks 0-1 wait'
  wait
}

expect_silent_end() { # MODE...
  local mode
  touch stop
  for mode in "$@"; do
    wait "${launchers[$mode]}" || { cat "$mode.out" && fail "$mode has failed"; }
    ! grep roceway "$mode.out" || fail "$mode has had a message"
  done
}

healthy_jobs() { # LAUNCHER
  local mode modes=(sleep test thread imbalance)
  for mode in "${modes[@]}"; do start_sick "$1" "$mode"; done
  for mode in sleep test thread; do
    await "$mode to be quiet for long" why_shows "$mode" '.quiet_seconds > 5'
  done
  expect_why h2 sleep 0 '^Not stuck: rank 2 \(process [0-9]+ on h3\) is outside MPI' \
    'rank 2 has not arrived in MPI_Barrier on communicator [0-9]+, where ranks 0-1 wait'
  expect_why h2 test 0 '^Not stuck' 'polls? without blocking, to receive from'
  expect_why h2 thread 0 '^Not stuck' 'rank 2 waits .* while another thread may go on'
  expect_why h2 imbalance 0 '^Not stuck'
  expect_silent_end "${modes[@]}"
}

# Each has a cycle of open receives, and would be ended if that were taken for a deadlock.
seeming_deadlocks() { # LAUNCHER
  local mode modes=(status thread-status other thread-other thread-nap)
  export ROCEWAY_HANG_ABORT=yes
  for mode in "${modes[@]}"; do start_sick "$1" "$mode"; done
  for mode in "${modes[@]}"; do
    await "$mode to be quiet for long" why_shows "$mode" '.quiet_seconds > 4'
  done
  for mode in status thread-status; do expect_why h2 $mode 0 '^Not stuck' 'rank 2 polls without blocking'; done
  for mode in other thread-other; do expect_why h2 $mode 0 '^Not stuck' 'waits? in MPI, but for no message'; done
  expect_why h2 thread-nap 0 '^Not stuck' 'rank 2 waits .* while another thread may go on'
  expect_silent_end "${modes[@]}"
}

relayed_collective() {
  ROCEWAY_HANG_TIMEOUT=2s mpi 1+1+1+1 "$programs/sick_job" relay >relay.out 2>&1 &
  launchers[relay]=$!
  await "the job to be quiet for long" why_shows sick_job '.quiet_seconds > 4'
  expect_json sick_job.json '.jobs[0].ranks[2:] | map([.waits[].peer])' '[[3,0],[2]]'
  expect_why h2 sick_job 0 '^Not stuck: rank 0 .* is outside MPI'
  expect_silent_end relay
}

# Rank 0 is the first to be asked on h1, and the first to ask when the job is quiet.
stopped_rank() { # LAUNCHER
  start_sick "$1" imbalance 2
  await "the job to run" why_shows imbalance '.outcome == "not_stuck"'
  local pids cause
  mapfile -t pids < <(jq '.jobs[0].ranks[].pid' imbalance.json)
  cause="Stuck: rank 0 \\(process ${pids[0]} on h1\\) does not answer"
  kill -STOP "${pids[0]}"
  expect_why h1 imbalance 3 "^$cause" '^  ranks 1-5 wait in MPI_Allreduce on MPI_COMM_WORLD'
  await "the job's own verdict" grep -qE "^roceway: $cause" imbalance.out
  kill -STOP "${pids[3]}"
  await "rank 3 to stop" grep -q '^State:.T' "/proc/${pids[3]}/status"
  ! "$roceway" why 2>message || fail "stopped ranks have answered"
  expect_text message "on h1 is stopped, such as rank 0 \\(process ${pids[0]}\\)"
  kill -CONT "${pids[0]}" "${pids[3]}"
  touch stop
  wait "${launchers[imbalance]}"
}

# The questions share the channels of messages whose every byte is checked, up to the job's end.
asked_in_traffic() {
  local askers=() asker host
  start_traffic 2+2+1
  for host in h1 h1 h2 h3; do
    on "$host" "$roceway" why >>answers &
    askers+=($!)
  done
  for asker in "${askers[@]}"; do wait "$asker" || fail "roceway why has ended with $?"; done
  [[ $(grep -c '^Not stuck' answers) == 4 ]] || fail "not all four have had an answer"
  timeout 10 "$roceway" why >last 2>&1 &
  finish_traffic
  expect_messages 0
}

abort_on_request() {
  ROCEWAY_HANG_ABORT=yes start_sick mpirun tag
  ! wait "${launchers[tag]}" || fail "the job has succeeded"
  expect_text tag.out '^roceway: Deadlock: .* has tag 5' 'the setting hang_abort ends it'
}

who_may_ask() {
  local nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups) box
  ! "$roceway" why 2>message || fail "a job that does not exist has answered"
  expect_text message 'no job that this user may see runs on h1'
  OMPI_MCA_btl=self start_sick mpirun imbalance # Or Open MPI itself listens on a port.
  await "the job to run" why_shows imbalance '.outcome == "not_stuck"'
  ! "$roceway" why other 2>message || fail "another job has answered"
  expect_text message 'no job on h1 is called "other"; it has [^ ]+ \(imbalance\)'
  why_shows "$(jq -r '.jobs[0].job' imbalance.json)" '.program == "imbalance"' || fail "its name does not select it"
  [[ $(ss -Hlntup | awk '/imbalance/ { sub(/.*:/, "", $5); print $5 }' | sort -u | wc -l) == 1 ]] ||
    fail "a rank has a second port: $(ss -Hlntup)"
  "${nobody[@]}" true || skip "there is no second user here"
  mount -t tmpfs none /mnt # The build may lie where other users cannot go.
  cp "$roceway" /mnt/
  ! "${nobody[@]}" /mnt/roceway why 2>message || fail "another user has had an answer"
  expect_text message 'no job that this user may see'
  box=$(find "/proc/$(jq '.jobs[0].ranks[0].pid' imbalance.json)/fd" -lname '*roceway-questions*')
  head -c 1 "$box" >/dev/null
  ! "${nobody[@]}" head -c 1 "$box" || fail "another user has opened the rank's question box"
  expect_silent_end imbalance
}
