# The reports that jobs leave, and roceway compare.
# shellcheck shell=bash disable=SC2154 # See ../scenario.

readonly slow_job=$programs/slow_job

# Starts a rank on each of three hosts in the background, under mpirun or else under Slurm's srun.
start_reporting() { # MODE
  rm -rf reports
  export ROCEWAY_REPORT=${ROCEWAY_REPORT:-reports}
  if [[ -n ${SLURM_CONF:-} ]]; then
    "$roceway" run srun --mpi=pmix --nodes=3 --kill-on-bad-exit "$slow_job" "$1" >output 2>&1 &
  else
    "$roceway" run --no-host-check mpirun -np 3 -H "${placement:-h1,h2,h3}" --mca odls_base_sigkill_timeout "${grace:-0}" \
      "$slow_job" "$1" >output 2>&1 &
  fi
  job=$!
}

# The job has left one file. Its findings are in the files `findings` and `text`.
read_the_report() {
  [[ $(find reports -mindepth 1 | wc -l) == 1 ]] || { cat output && fail "the folder has: $(ls -A reports)"; }
  cp reports/*.json report
  "$roceway" report report --json >findings
  "$roceway" report report --html page.html | tee text
}

report_on() { # MODE
  echo "== $1"
  start_reporting "$1"
  finish_job
  read_the_report
}

expect_first() { # KIND RANKS
  expect_json findings '.findings[0] | [.kind, .ranks]' "[\"$1\",$2]"
}

slow_jobs() {
  report_on balance
  expect_json findings '[.findings[] | [.kind, .problem]]' '[["network_not_the_limit",false]]'
  expect_text text '^No problem was found'
  expect_json report '[.version, [.ranks[] | .state], ([.ranks[].host] | sort)]' \
    '[1,["finalized","finalized","finalized"],["h1","h2","h3"]]'
  (($(stat -c %s report) < 12000)) || fail "the padding is still there"
  expect_messages 0

  ROCEWAY_SUMMARY=on report_on imbalance
  expect_json findings '[.findings[] | [.kind, .ranks]]' '[["late_ranks",[2]],["network_not_the_limit",[]]]'
  expect_text text '^Rank 2 on h3 kept the others waiting for [789][0-9]% of the run'
  expect_text output '[4-6][0-9]% of the time was spent waiting in MPI, from .*% at rank 2 to [789][0-9]% at rank [01]'
  # In MPI_Allreduce one of the two may wait for the other, which waits for rank 2.
  expect_json report '[.ranks[].peers[] | select(.rank == 2) | .waited] | max > 1' true

  report_on stream
  expect_first bandwidth '[]'
  # shellcheck disable=SC2016 # The variable is jq's.
  expect_json report '[.ranks[] | .sizes == [{from: 4194304, messages}] and .bytes == .messages * 4194304
    and (.rank as $own | .peers | map(select(.messages > 0) | .rank) == [($own + 1) % 3])
    and ([.rails[].bytes] | add) >= .bytes]' '[true,true,true]'
}

other_waits() {
  local mode
  for mode in finalize threads fences; do
    report_on $mode
    expect_first late_ranks '[2]'
    [[ $mode == finalize ]] || expect_json report '[.ranks[].peers[] | select(.rank == 2) | .waited] | max > 1' true
  done
  expect_json report '.ranks[0] | [.sizes[-1], .last_operations[0]]' \
    '[{"from":64,"messages":4},{"kind":"put","peer":1,"bytes":100}]'
  placement=h1:3 report_on neighbour
  expect_json report '.ranks[0] | [(.sizes[] | select(.from == 4) | .messages), [.last_operations[:3][].kind]]' \
    '[30,["accumulate","get","put"]]'
  # Whether these waits are short depends on how many cores there are.
  report_on chatter
  expect_json findings '(.findings[0].kind | test("^(latency|waiting)$")) and .waiting_share > 0.4' true
  for mode in handlers chained; do
    report_on $mode
    ((job_status == 0)) || fail "$mode has not survived its signal"
    expect_json report '[.ranks[].state] | unique' '["finalized"]'
  done
}

# With a core for each rank, a wait spins and only a sample of the short ones is timed.
sampled_waits() {
  (($(nproc) >= 2)) || skip "two ranks need two cores"
  local mode
  for mode in imbalance chatter; do
    rm -rf reports
    ROCEWAY_REPORT=reports OMPI_MCA_mpi_yield_when_idle=0 start_job 1+1 "$contrib/lab/pin" "$slow_job" $mode
    expect_success
    read_the_report
    if [[ $mode == imbalance ]]; then
      expect_first late_ranks '[1]'
      expect_json report '.ranks[0] | [.peers[0].rank, .peers[0].waited > 1, .waited.total <= .seconds]' '[1,true,true]'
    else
      expect_json report '[.ranks[] | .waited.total / .seconds | . > 0.25 and . < 1.05]' '[true,true]'
    fi
  done
}

expect_failure_of_rank_1() { # KIND
  ((job_status != 0)) || fail "the job has not failed"
  expect_first "$1" '[1]'
  expect_json report '[.ranks[1].last_operations[] | select(.tag == 77) | [.kind, .peer, .bytes]]' '[["send",2,4]]'
  # The others were killed with no notice.
  expect_json report '[.ranks[0,2] | .last_operations[0].collective, .waited.current > 0]' \
    '["MPI_Barrier",true,"MPI_Barrier",true]'
}

failing_jobs() {
  report_on abort
  expect_failure_of_rank_1 aborted
  report_on segv
  expect_failure_of_rank_1 crashed
  expect_text text '^Rank 1 on h2 crashed with SIGSEGV' 'operation of rank 1 was: send to rank 2, tag 77, 4 B'
  expect_text output 'Segmentation fault'
}

other_failures() {
  report_on trunc
  expect_failure_of_rank_1 aborted
  report_on exit
  expect_failure_of_rank_1 exited
  expect_text text 'exited with status 4 and without MPI_Finalize'
  report_on caught
  expect_first crashed '[1]'
  report_on badbuf
  expect_json findings '.findings[0].kind | test("^(crashed|failed)$")' true
  report_on kill
  expect_json findings '[.findings[] | select(.ranks | index(1)) | .kind] | join(" ") | test("^(unfinished|missing)$")' true
}

has_stalled() {
  "$roceway" report reports --json 2>/dev/null | jq -e 'any(.findings[]; .kind == "stalled")' >/dev/null
}

time_limit() {
  grace=1 start_reporting tag
  await "the report of the running job" has_stalled
  "$roceway" stat --containers --json --interval 300ms >shown
  expect_json shown '[.jobs[].ranks[].waiting_share > 0.5]' '[true,true,true]'
  "$roceway" stat --containers --prometheus >scraped
  expect_text scraped '^roceway_waiting_seconds_total\{.*\} [1-9]' '^roceway_waiting_ratio\{.*\} (0\.[5-9]|1\.0)'
  if [[ -n ${SLURM_CONF:-} ]]; then scancel --user root; else kill -TERM "$job"; fi
  finish_job
  read_the_report
  expect_json findings '[.findings[].kind] | .[0] == "signalled" and any(. == "stalled")' true
  expect_json report '.ranks[0].open_operations' '[{"kind":"receive","peer":2,"bytes":4,"communicator":0,"tag":6}]'
  expect_text text 'got SIGTERM before MPI_Finalize' 'open: receive from rank 0, tag 6, 4 B' ' send to rank 1, tag 5, 4 B'
}

reports_from_srun() {
  report_on hello
  expect_json report '[.ranks[].state]' '["finalized","finalized","finalized"]'
  slow_jobs
  failing_jobs
  other_failures
  time_limit
}

expect_one_warning() { # REGULAR_EXPRESSION
  start_reporting hello
  expect_success
  cat output
  expect_messages 1
  expect_message_with warning "$1"
}

bad_folders() {
  mkdir full read-only own
  mount -t tmpfs -o size=16k none full
  mount -t tmpfs -o ro none read-only
  ROCEWAY_REPORT=full expect_one_warning 'No space left on device; the job runs on'
  [[ -z $(ls -A full) ]] || fail "a part of a file is left: $(ls -A full)"
  ROCEWAY_REPORT=read-only/below expect_one_warning 'cannot make the folder .*Read-only'
  # Only rank 0 has the folder.
  # shellcheck disable=SC2016 # The inner shells expand them.
  ROCEWAY_REPORT=own start_job 1+1+1 sh -c '[ "$PMIX_RANK" = 0 ] && exec "$0" hello
    exec unshare --mount sh -c "mount -t tmpfs none own && exec \"\$0\" hello" "$0"' "$slow_job"
  expect_success
  expect_messages 1
  expect_message_with 'a folder that all hosts share'
  "$roceway" report own --json >findings
  expect_first missing '[1,2]'
  umount full read-only
}

compare_jobs() {
  local status=0 launch=(mpirun -np 2 -H "h1,h2" "$slow_job")
  echo input >input
  # Even where Roceway is the default, one side does without it.
  (eval "$("$roceway" env)" && SLOW_ON=stock "$roceway" compare --runs 2 --show-output --json "${launch[@]}" pml \
    <input >result 2>progress)
  cat progress
  [[ $(head -n 1 progress) == 'roceway: the program will run 4 times'* ]] || fail "it has not said so first"
  [[ $(grep ' input$' progress | xargs) == 'roceway input stock input stock input roceway input' ]] ||
    fail "the runs were not in turn, each with the input"
  expect_json result '[(.roceway.seconds | length), .stock.fastest > 2, .ratio == .roceway.median / .stock.median]' '[2,true,true]'
  "$roceway" compare --no-host-check "${launch[@]}" abort >result 2>progress || status=$?
  [[ $status == 3 && ! -s result ]] || fail "a job that aborts gave status $status"
  expect_text progress 'run 1 of 10, on Roceway, failed with status 3'
}
