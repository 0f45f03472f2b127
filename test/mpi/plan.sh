# Which tests there are: a name, a time limit, the hosts and settings, a scenario and its arguments.
# shellcheck shell=bash

# The topics that hold wherever the ranks are. `protocols` is first because it counts on the credit
# that a job starts with.
readonly topics=(protocols sizes modes matching persistent probe cancel datatypes truncation self
  communicators collectives stress)
readonly yield=OMPI_MCA_mpi_yield_when_idle=1 impatient=ROCEWAY_PEER_TIMEOUT=3s

plan_each_topic() {
  check network/all 180 cases 1+1 "${topics[@]}" one_sided
  check shared-memory/all 180 cases 2 --zero=sends_network "${topics[@]}" one_sided
  check mixed/all 180 cases 2+2 --light "${topics[@]}" one_sided
}

plan_threads() { # ARGUMENT...
  check network/threads 120 $yield cases 1+1 --thread-multiple "$@" threads stress
  check shared-memory/threads 120 $yield cases 2 --thread-multiple "$@" threads stress
  check network/cancel-with-threads 60 cases 1+1 --thread-multiple cancel persistent
  check network/cancel-without-credit 60 ROCEWAY_EAGER_MEMORY=64k cases 1+1 cancel
}

plan_process() {
  check process/signals 30 cases 1+1 signals
  check process/keeps-signals 30 startup keeps-signals
  check process/patches-nothing 30 startup patches-nothing
  check process/serves-memory-events 30 startup serves-memory-events
  check process/ucx-handlers-on-request 60 ucx_handles_what_it_is_asked_to
  check process/faults-network 30 cases 1+1 faults
  check process/faults-shared-memory 30 cases 2 faults
  check process/fork 30 cases 2+2 fork
  check process/sanitizer-network 60 sanitizer_is_silent 1+1
  check process/sanitizer-shared-memory 60 sanitizer_is_silent 2
  check process/sanitizer-real-race 60 sanitizer_finds_the_programs_race
  check process/yield 30 $yield cases 1+1 yield
  check process/alone 30 cases 1 self collectives stress
  check process/changing-memory 60 ROCEWAY_EAGER_LIMIT=32k cases 1+1 --thread-multiple registration
}

plan_no_single_copy() {
  local all=(2 --light --zero=sends_read "${topics[@]}")
  check shared-memory/single-copy-off 90 ROCEWAY_SINGLE_COPY=off cases "${all[@]}" --no-single-copy
  check shared-memory/container 90 cases_in_container "${all[@]}" --forbid-readv --forbid-writev
  # UCX tries process_vm_writev when it starts, so this refusal comes only with the first read.
  check shared-memory/reads-refused 90 cases_in_container "${all[@]}" --forbid-readv \
    --nonzero=single_copy_refusals
}

plan_links() {
  local all=(cases 1+1 --light "${topics[@]}")
  check link/mtu-1500 90 MTU=1500 "${all[@]}" --nonzero=segmented_sends
  check link/ipv6-only 90 IPV6_ONLY=1 "${all[@]}"
  check link/device-without-offloads 90 NO_OFFLOAD=1 "${all[@]}" --zero=dropped_icrc
  check link/offload-off 90 ROCEWAY_OFFLOAD=off "${all[@]}" --zero=segmented_sends
  check link/batching-off 90 ROCEWAY_BATCHING=off "${all[@]}" --zero=sends_batched
  check link/capped-socket-buffer 90 ROCEWAY_SOCKET_BUFFER=212992 "${all[@]}"
  check link/lending-refused 60 cases 1+1 --forbid-vmsplice --zero=spliced_sends \
    --nonzero=segmented_sends sizes
  check link/costs 90 MTU=1500 ROCEWAY_SOCKET_BUFFER=212992 cases 1+1 costs
  check link/crowd 180 HOSTS=4 MTU=1500 ROCEWAY_SOCKET_BUFFER=212992 $yield \
    cases 8+8+8+8 --light collectives
  check link/three-hosts 120 HOSTS=3 cases 1+1+1 --light collectives stress
}

plan_loss() {
  check faults/loss 240 LOSS=50 cases 1+1 --light --nonzero=retransmissions "${topics[@]}"
}

plan_all_faults_at_once() {
  local corruption=$((EUID == 0 ? 20 : 0))
  check faults/all-at-once 240 LOSS=20 DUPLICATION=20 REORDERING=20 CORRUPTION=$corruption MTU=1500 \
    cases 2+2 --light --seed=2 --nonzero=retransmissions collectives stress
}

plan_faults() {
  local some=(cases 1+1 --light sizes matching stress)
  plan_loss
  check faults/duplication 120 DUPLICATION=100 "${some[@]}" --nonzero=dropped_duplicate
  if ((EUID == 0)); then
    check faults/corruption 120 CORRUPTION=30 "${some[@]}" --nonzero=dropped_icrc
  else
    check faults/corruption 30 skip "only root may corrupt packets"
  fi
  check faults/batches-dropped 120 MTU=4300 cases_without_batches 1+1 \
    --nonzero=retransmissions modes
  check faults/reordering 120 REORDERING=100 "${some[@]}"
  plan_all_faults_at_once
}

plan_strays() {
  check faults/strays 60 ROCEWAY_PORTS=4791 cases 1+1 --port=4791 strays
}

plan_pressure() {
  local million=pressure.million_pending_sends_do_not_block_the_last
  local no_credit=pressure.small_sends_head_to_head_complete_without_credit
  check pressure/run-ahead 120 cases 2+2 pressure.receiver_holds_a_bounded_payload
  check pressure/run-ahead-large 120 cases 2+2 pressure.receiver_holds_no_payload_of_large_sends
  check pressure/million-network 180 cases_with_memory 3 1+1 $million
  check pressure/million-shared-memory 180 cases_with_memory 3 2 $million
  check pressure/freed-requests 60 cases 1+1 pressure.freed_requests_do_not_pile_up
  check pressure/no-credit-network 60 cases 1+1 $no_credit
  check pressure/no-credit-shared-memory 60 cases 2 $no_credit
  check pressure/incast 180 ROCEWAY_SOCKET_BUFFER=212992 cases 1+32 incast
}

plan_huge() {
  check huge/network-read 180 cases_with_memory 6 1+1 huge.read_past_4_gib
  check huge/network-pipeline 180 cases_with_memory 4 1+1 huge.pipeline_past_2_gib
  check huge/shared-memory-read 180 cases_with_memory 4 2 huge.read_past_2_gib
  check huge/shared-memory-pipeline 180 cases_with_memory 6 2 huge.pipeline_past_4_gib
}

plan_finalize() {
  local burst=absence.accepted_sends_arrive_though_the_sender_finalizes
  check finalize/network 60 cases 1+1 $burst
  check finalize/loss 90 LOSS=50 cases 1+1 $burst
  check finalize/shared-memory 60 cases 2 $burst
}

plan_computing() { # SECONDS [VARIABLE=VALUE]...
  local limit=$(($1 + 90))
  local burst=("--pause=$1" absence.accepted_sends_arrive_while_the_sender_computes)
  check_aside computing/sender $limit "${@:2}" cases 1+1 "${burst[@]}"
  check_aside computing/sender-loss $limit "${@:2}" LOSS=50 cases 1+1 "${burst[@]}"
  check_aside computing/sender-shared-memory $limit "${@:2}" cases 2 "${burst[@]}"
  check_aside computing/receiver $limit "${@:2}" cases 1+1 "--pause=$1" \
    absence.receiver_that_computes_is_not_dead
}

plan_stops() { # SECONDS [VARIABLE=VALUE]...
  check_aside stopped/one-rank $(($1 + 90)) "${@:2}" stopped_for "$1" one
  check_aside stopped/all-ranks $(($1 + 90)) "${@:2}" stopped_for "$1" all
}

plan_spawn() {
  check_aside process/spawn 120 $impatient spawning --pause=6
}

plan_failures() {
  local soon=(90 RAILS=2 "$impatient")
  check failure/unreachable "${soon[@]}" broken_from_the_start silence
  check failure/udp-blocked "${soon[@]}" broken_from_the_start no_udp
  check failure/cut-while-sending "${soon[@]}" broken_mid_job link_down both_send
  check failure/cut-while-waiting "${soon[@]}" broken_mid_job silence one_only_waits
  check failure/udp-blocked-mid-job "${soon[@]}" broken_mid_job no_udp both_send
  check failure/killed-while-we-send "${soon[@]}" killed_unnoticed one_only_polls
  check failure/killed-while-we-wait "${soon[@]}" killed_unnoticed one_only_waits
  check failure/killed-in-sight-of-mpirun "${soon[@]}" killed_in_sight_of_mpirun one_only_waits
}

plan_settings() {
  check settings/bad-variable 30 bad_variable ROCEWAY_EAGER_LIMIT plenty
  check settings/variable-out-of-range 30 bad_variable ROCEWAY_PORTS 70000
  check settings/bad-parameter 30 bad_parameter pml_roceway_peer_timeout soon
  check settings/one-message-from-many-ranks 60 bad_parameter_on_many_ranks
  check settings/module-systems-variables 30 module_systems_variables
  check settings/near-miss 60 near_miss
  check settings/near-miss-under-ucx 30 near_miss_under_ucx
  check settings/one-list-for-all-hosts 60 RAILS=2 one_list_for_all_hosts
  check settings/missing-rail 60 missing_rail
  check settings/parameter-takes-effect 60 parameter_takes_effect
  check settings/reach-other-hosts 60 CLEAN_ENV=1 ROCEWAY_OFFLOAD=off \
    cases 1+1 --light --zero=segmented_sends sizes
  check settings/ompi-info 30 ompi_info_lists_settings
  check site/sources-in-order 90 sources_in_order
  check site/files-as-open-mpi-reads-them 60 files_as_open_mpi_reads_them
  check site/bad-value-in-a-file 60 bad_value_in_a_file
  check site/near-miss-in-a-file 60 near_miss_in_a_file
  check site/opting-out 60 opting_out ^ucx
  check site/opting-out-with-a-list-of-osc 60 opting_out pt2pt,sm
  check site/monitoring 60 monitoring
}

plan_captures() {
  check capture/ipv4 60 NO_OFFLOAD=1 ROCEWAY_OFFLOAD=off captured
  # The kernel splits each batch, and gives the frames the IP IDs that their ICRCs must cover.
  check capture/ipv4-batches 60 NO_OFFLOAD=1 captured
  check capture/ipv6 60 NO_OFFLOAD=1 IPV6_ONLY=1 captured
}

plan_ucx() {
  local layout
  check ucx/info 30 ucx_lists_transport
  check ucx/am-short 60 uct_perftest am_lat short 8
  check ucx/am-bcopy 60 uct_perftest am_lat bcopy 1000
  check ucx/put-short 60 uct_perftest put_lat short 8
  for layout in bcopy:1000 zcopy:100000; do
    check "ucx/put-${layout%:*}" 60 uct_perftest put_bw "${layout%:*}" "${layout#*:}"
    check "ucx/get-${layout%:*}" 60 uct_perftest get "${layout%:*}" "${layout#*:}"
  done
  check ucx/tag-eager 60 perftest -t tag_bw -s 4000
  check ucx/tag-rendezvous 60 perftest -t tag_bw -s 1048576
}

plan_programs() {
  check programs/hpcc 240 hpcc_verifies
  check programs/netpipe 90 netpipe_verifies
  check programs/netpipe-preposted-synchronous 90 netpipe_verifies -a -S
}

plan_osu() { # FOLDER
  local program placement found=
  while IFS= read -r program; do
    found=yes placement=1+1
    [[ $program != */collective/* ]] || placement=2+2
    check "osu/${program##*/}" 600 osu_verifies $placement "$program"
  done < <(find "$1" -type f -executable -name 'osu_*' \
    \( -path '*/pt2pt/*' -o -path '*/collective/*' \) | sort)
  [[ -n $found ]] || check osu/none 30 fail "there are no OSU programs under $1"
}

plan_full() {
  plan_computing 60
  plan_stops 60
  check_aside failure/default-timeout 90 RAILS=2 broken_mid_job silence one_only_polls
  plan_spawn
  plan_each_topic
  plan_threads
  plan_one_sided
  plan_collectives
  plan_gpu
  plan_process
  plan_no_single_copy
  plan_links
  plan_endpoints
  plan_paths
  plan_addresses
  plan_faults
  plan_strays
  plan_pressure
  plan_huge
  plan_finalize
  plan_failures
  plan_survival
  plan_containers
  plan_settings
  plan_captures
  plan_ucx
  plan_programs
}

# Each kind of placement once, lightly, with pauses of seconds.
plan_brief() { # SECONDS
  plan_computing 8 $impatient
  plan_stops 8 $impatient
  plan_spawn
  check network/all "$1" cases 1+1 --light "${topics[@]}" one_sided
  check shared-memory/all "$1" cases 2 --light "${topics[@]}" one_sided
  plan_threads --light
  plan_one_sided_threads
  plan_collectives_briefly "$1"
  plan_all_faults_at_once
  plan_strays
}

plan_quick() {
  plan_brief 90
  plan_process
  check failure/cut-while-sending 90 RAILS=2 $impatient broken_mid_job link_down both_send
  check settings/bad-parameter 30 bad_parameter pml_roceway_peer_timeout soon
  check capture/ipv4-batches 60 NO_OFFLOAD=1 captured
  check ucx/am-short 60 uct_perftest am_lat short 8
}

# Only our own programs can load a component that was built with a sanitizer.
plan_sanitized_quick() {
  plan_brief 240
}

plan_sanitized_full() {
  plan_brief 240
  [[ $MPI_TEST_SANITIZER == thread ]] || plan_gpu_briefly 300
  plan_gpu_threads 300
  plan_private_dev_shm
  plan_finalize
  check shared-memory/reads-refused 120 cases_in_container 2 --light --forbid-readv protocols stress
  check pressure/no-credit-network 120 cases 1+1 \
    pressure.small_sends_head_to_head_complete_without_credit
  check failure/cut-while-sending 90 RAILS=2 $impatient broken_mid_job link_down both_send
}
