# MPI jobs on hosts that have a NIC, sound or not.
# shellcheck shell=bash disable=SC2154 # See test/mpi/scenarios/common.sh.

readonly brief=protocols.only_the_network_carries_packets

nic_packets() {
  echo "$(</sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts)"
}

# A packet has at most 4 KiB. The count is the kernel's, so it does not rest on Roceway's word.
carried() { # MIB COMMAND...
  local before packets
  before=$(nic_packets)
  "${@:2}"
  packets=$(($(nic_packets) - before))
  echo "rxe0 received $packets packets"
  ((packets >= $1 * 256)) || fail "rxe0 did not carry $1 MiB"
}

on_nic() { # MIB PLACEMENT ARGUMENT...
  carried "$1" cases "$2" --light --nonzero=nic_bytes_sent "${@:3}"
}

expect_connection() { # HOST PEER REGULAR_EXPRESSION
  expect_message_with "$1 is connected to $2 over $3"
}

of_both_kinds() { # ARGUMENT...
  ROCEWAY_LOG_LEVEL=info start_job 2+2+2 "${mpi_cases[@]}" --light --nonzero=sends_shared_memory "$@"
  expect_success
  expect_connection h1 h2 'eth0 \(.*; rxe0 port 1'
  expect_connection h2 h3 'test3 \(10.78.0.1 to 10.78.0.3:[0-9]+\)'
  expect_connection h3 h1 'e0 \(10.78.0.3 to 10.78.0.1:[0-9]+\)'
  ! grep '^roceway: warning' output || fail "a host without a NIC is no cause for a warning"
}

# The index under which the kernel has an address of an interface.
gid_index() { # INTERFACE GID_PATTERN
  local port=/sys/class/infiniband/rxe0/ports/1 index
  for index in {0..15}; do
    # shellcheck disable=SC2053 # It is a pattern.
    if [[ $(<$port/gids/"$index") == $2 && $(<$port/gid_attrs/ndevs/"$index") == "$1" ]]; then
      echo "$index"
      return
    fi
  done
  return 1
}

over() { # RAILS INTERFACE GID_PATTERN MTU
  await "a GID of $2" gid_index "$2" "$3"
  ROCEWAY_RAILS=$1 ROCEWAY_LOG_LEVEL=info start_job 1+1 "${mpi_cases[@]}" $brief
  expect_success
  expect_connection h1 h2 "$2 .*; rxe0 port 1, GID $(gid_index "$2" "$3"), RoCE v2\) .* MTU of $4"
}

over_a_vlan() {
  ip link add test.7 link eth0 mtu 1500 up type vlan id 7
  ip address add 10.79.0.1/24 dev test.7
  carried 2 over test.7 test.7 '*:ffff:0a4f:0001' 1024
}

# Its members lead nowhere, but Soft-RoCE hands the packets of one host over by itself.
over_a_bond() {
  ip -batch - <<'TEXT'
link add test-bond mtu 9000 up type bond mode balance-xor
link add test-a master test-bond type dummy
link add test-b master test-bond type dummy
link add test.7 link test-bond up type vlan id 7
address add 10.79.0.1/24 dev test.7
TEXT
  rdma link add test1 type rxe netdev test-bond
  ROCEWAY_RAILS=test.7 cases 1+1 --nonzero=bytes_striped nic_costs.large_puts_get_a_queue_pair_for_each_port
}

with_only_the_roce_port() {
  ROCEWAY_PORTS=4791 start_job 1 "${mpi_cases[@]}" self
  finish_job
  expect_message_with 'whose NIC has port 4791' 'wider range'
}

over_ipv6() {
  carried 2 over fd77::/64 eth0 'fd77:*' 4096
}

# Root may lock any amount, whatever the limit.
start_limited_job() { # KIB ARGUMENT...
  start_job 1+1 prlimit --memlock=$(($1 * 1024)) setpriv --bounding-set -ipc_lock \
    "${mpi_cases[@]}" "${@:2}"
}

with_too_little_locked_memory() {
  start_limited_job 64 --zero=nic_bytes_sent $brief
  expect_success
  expect_messages 1
  expect_message_with 'engine takes over' 'is 64 KiB' 'at least [0-9]{4,} KiB' limits.conf \
    LimitMEMLOCK
}

with_default_locked_memory() {
  ROCEWAY_EAGER_LIMIT=32k start_limited_job 8192 pinning.buffer_past_the_limit_is_copied one_sided_pinning
  expect_success
  expect_messages 1
  expect_message_with 'copied' 'is 8192 KiB' limits.conf
}

# Each sets `cause`, which the message must have.
spoil_port() {
  cause='port is down'
  ip link set eth0 down
}

spoil_gids() {
  cause='no GID'
  ip address flush dev eth0 scope global
}

# As in a container that was given the file, and not the right to use it.
spoil_permission() {
  cause='uverbs0 cannot be opened: Permission denied'
  mount -n --bind -o nodev /dev/infiniband /dev/infiniband
}

unusable_nic_is_named() { # port|gids|permission
  "spoil_$1"
  start_job 1+1 "${mpi_cases[@]}" --zero=nic_bytes_sent $brief
  expect_success
  expect_messages 1
  expect_message_with 'warning: h[12] .*engine takes over' 'rxe0 port 1' "$cause"
}

unusable_nic_is_an_error() { # port|gids|permission
  "spoil_$1"
  ROCEWAY_NIC=required start_job 1 "${mpi_cases[@]}" self
  finish_job
  ((job_status != 0)) || fail "the job succeeded"
  expect_messages 1
  expect_message_with 'h1 has no NIC that it can use' 'rxe0 port 1' "$cause"
}

ucx_program() { # SIZE
  needs_program ucx_perftest ucx-utils
  local server command=("$roceway" run --ucx ucx_perftest -p 13337 -t tag_bw -s "$1" -n 40 -w 2 -f)
  [[ $(ucx_perftest -h 2>&1) != *'MPI mode'* ]] || command+=(-P 0)
  # Shared memory would take the two hosts for one.
  export UCX_TLS=roceway
  on h2 "${command[@]}" &
  server=$!
  await "the server" is_listening h2 13337
  "${command[@]}" h2
  wait "$server"
}
