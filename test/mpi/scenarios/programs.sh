# Programs that others wrote, across two hosts.
# shellcheck shell=bash disable=SC2154 # See common.sh.

hpcc_verifies() {
  local verdict
  needs_program hpcc hpcc
  "$here/../../contrib/lab/hpcc-input" 600 >hpccinf.txt
  OMP_NUM_THREADS=1 start_job 1+1 hpcc
  expect_success
  for verdict in Success=1 CommWorldProcs=2 MPIRandomAccess{,_LCG}_Errors=0; do
    grep -x "$verdict" hpccoutf.txt || fail "hpcc does not report $verdict"
  done
  ! grep FAILED hpccoutf.txt || fail "hpcc found a wrong result"
}

netpipe_verifies() { # OPTION...
  needs_program NPopenmpi netpipe-openmpi
  start_job 1+1 NPopenmpi -i -n 10 -u 4194304 "$@"
  expect_success
  ! grep -qi 'integrity check failed' output || fail "NetPIPE got wrong data"
  grep -qE ' 3[0-9]{6} bytes .*Integrity check passed' output || fail "NetPIPE did not finish"
}

# Sets `counting` to the options of mpirun with which a job says what coll/roceway has served.
count_served_calls() {
  counting=()
  [[ -z $stock ]] || return 0
  mpicc -shared -fPIC "$here/served.c" -o served.so
  counting=(-x "LD_PRELOAD=$PWD/served.so")
}

expect_served() { # FUNCTION
  [[ -n $stock ]] || grep -qiE "^served $1 [1-9]" output || fail "coll/roceway has served no $1"
}

osu_verifies() { # PLACEMENT PROGRAM
  local validation=() threads=() counting=() name=${2##*/osu_}
  local ours='barrier|bcast|reduce|allreduce|reduce_scatter|reduce_scatter_block|allgatherv?|alltoallv?'
  [[ ! $name =~ ^i?($ours)(_persistent)?$ ]] || count_served_calls
  if [[ $2 == *_mt ]]; then
    # It validates only with as many senders as receivers, and exits without MPI_Finalize.
    threads=(-t 2:2)
    export OMPI_MCA_orte_allowed_exit_without_sync=1
  fi
  [[ $(mpi 1+1 "$2" --help 2>&1) != *"-c, --validation"* ]] || validation=(-c -u 0)
  # Open MPI 4.1's AVX sum of chars saturates, and so fails validation over any transport.
  OMPI_MCA_op=^avx start_job "$1" "${counting[@]}" "$2" -i 2 -x 1 "${threads[@]}" "${validation[@]}"
  expect_success
  ! grep -q Fail output || fail "validation failed"
  ((${#validation[@]} == 0)) || grep -q Pass output || fail "nothing was validated"
  [[ $name != *_persistent ]] || name=Start
  ((${#counting[@]} == 0)) || expect_served "MPI_$name"
}

mpi4py_collectives_pass() { # FOLDER
  local counting name
  count_served_calls
  start_job 2+2 "${counting[@]}" python3 "$1/runtests.py" --no-builddir -i test_cco
  expect_success
  for name in barrier bcast reduce allreduce reduce_scatter{,_block} allgather{,v} alltoall{,v}; do
    expect_served "MPI_$name"
    expect_served "MPI_I$name"
  done
}

ucx_lists_transport() {
  needs_roceway
  needs_program ucx_info ucx-utils
  "$roceway" run --ucx ucx_info -d >listing
  grep -A 1 'Transport: roceway$' listing | grep 'Device: roceway0$' ||
    fail "ucx_info lists no transport roceway with the device roceway0"
}

is_listening() { # HOST PORT
  [[ -n $(on "$1" ss -Hltn "sport = $2") ]]
}

udp_datagrams_sent() {
  awk '$1 == "Udp:" && $5 ~ /^[0-9]/ { print $5 }' /proc/net/snmp
}

# UCX's own transports between hosts use TCP, so datagrams show that ours carried the traffic.
perftest() { # OPTION...
  local server command=("$roceway" run --ucx ucx_perftest -p 13337 -n 200 -w 10 -f "$@")
  needs_roceway
  needs_program ucx_perftest ucx-utils
  # Debian 13's is an MPI program unless it is told otherwise.
  [[ $(ucx_perftest -h 2>&1) != *'MPI mode'* ]] || command+=(-P 0)
  export UCX_TLS=roceway,self # To UCX, test hosts share memory.
  on h2 "${command[@]}" &
  server=$!
  await "the server" is_listening h2 13337
  "${command[@]}" h2
  wait "$server"
  (($(udp_datagrams_sent) >= 10)) || fail "the traffic did not go over RoCE"
}

uct_perftest() { # TEST LAYOUT BYTES
  perftest -x roceway -d roceway0 -t "$1" -D "$2" -s "$3"
}
