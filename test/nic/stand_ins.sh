# MPI jobs on the stand-ins for real cards that test/device/verbs/stand_in has.
# shellcheck shell=bash disable=SC2154 # See test/mpi/scenarios/common.sh.

readonly stand_in=$MPI_TEST_BUILD/test/nic/.libs/stand_in.so

# Each of the first two arguments is a value of STAND_IN.
start_on_stand_ins() { # FOR_H1 FOR_H2 ARGUMENT...
  # shellcheck disable=SC2016 # The inner shell expands them.
  start_job 1+1 bash -c 'n=${HOSTNAME#h}; STAND_IN=${!n} LD_PRELOAD=$3 exec "${@:4}"' bash \
    "$1" "$2" "$stand_in" "${mpi_cases[@]}" "${@:3}"
}

expect_warnings() { # COUNT
  local count
  count=$(grep -c '^roceway: warning' output) || true
  ((count == $1)) || fail "$count warnings from Roceway, not $1"
}

# Datagrams, small messages, gathered ones, bursts and reads pass, and no queue pair fails on the way.
run_between() { # PROFILE PROFILE
  local profile
  start_on_stand_ins "$1" "$2" --nonzero=nic_bytes_sent --zero=failovers \
    nic_costs.{send_from_a_registered_buffer_is_not_copied,bursts_to_a_slow_receiver_draw_no_rnr_nak} "$brief"
  expect_success
  for profile in "$1" "$2"; do
    grep -qx "stand-in: $profile sends" output || fail "the stand-in for $profile sent nothing"
  done
}

between_cards() { # PROFILE PROFILE
  carried 2 run_between "$1" "$2"
  expect_warnings 0
}

with_roce_v1_alone() {
  ROCEWAY_LOG_LEVEL=info between_cards v1 v1
  expect_connection h1 h2 'eth0 .*rxe0 port 1, GID [0-9]+, RoCE v1'
}

on_a_card_that_refuses_queues() {
  carried 2 run_between stingy stingy
  expect_warnings 1
  expect_message_with 'datagrams through the engine' 'cannot make a queue pair'
}

add_nics() { # NUMBER...
  local n
  for n in "$@"; do
    add_interface "test-$n" "10.8$n.0.1"
    rdma link add "test$n" type rxe netdev "test-$n"
  done
}

# rxe0 has the lowest address, and plays the management port.
beside_faster_ports() {
  local cards=test1=mlx5,test2=infiniband
  add_nics 1 2
  ROCEWAY_LOG_LEVEL=info start_on_stand_ins $cards $cards "$brief"
  expect_success
  expect_connection h1 h2 'test-1 .*test1 port 1'
  ! grep 'rxe0 port 1' output || fail "the slow port was used"
  expect_warnings 1
  expect_message_with 'uses test1 port 1.*test2 port 1 is faster, at 400 Gb/s, but it is an InfiniBand'
}

# With no cache, every large message is registered anew with all NICs.
as_a_card_dies() {
  add_nics 1 2
  ROCEWAY_RAILS=10.80.0.0/14 ROCEWAY_LOG_LEVEL=info ROCEWAY_REGISTRATION_CACHE=0 \
    start_on_stand_ins test1=dying test1=dying --zero=registration_failures weather.until_told_to_stop
  await_cue ready
  await_message 'has an RC queue pair .*test1 port 1'
  touch strike
  await_message 'lost its path .* over test-1 .*test1 port 1.*goes on over test-2 .*test2 port 1'
  await_traffic_through test2
  finish_weather
  ! grep -E 'cannot register|no more RC queue pairs' output || fail "the other NIC was held up"
  expect_message_with 'test1 port 1 on h[12] has failed'
}

# The stand-in cards take the dma-bufs of the stand-in GPUs.
with_gpu_direct() { # cuda|hip ARGUMENT...
  use_gpu "$1"
  ROCEWAY_GPU_DIRECT=on start_on_stand_ins mlx5 mlx5 --nonzero=gpu_registrations --zero=failovers "${@:2}"
  expect_success
  expect_warnings 0
}

with_gpu_direct_as_the_card_dies() {
  use_gpu cuda
  ROCEWAY_GPU_DIRECT=on start_on_stand_ins dying mlx5 gpu_dying_card
  expect_success
}
