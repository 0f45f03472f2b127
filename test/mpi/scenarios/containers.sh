# Ranks of one host that run in namespaces of their own, as a container runtime starts them.
# shellcheck shell=bash disable=SC2154,SC2034 # See common.sh.

# Writes the script `enter`, which runs its arguments in those namespaces if its rank matches RANKS.
# KINDS lists user, pid, ipc, uts, shm (a /dev/shm of its own) and full (one with no room).
make_containers() { # RANKS KINDS
  local options=--mount setup=:
  needs_roceway
  [[ $2 != *user* ]] || options+=' --user --map-root-user'
  [[ $2 != *pid* ]] || options+=' --pid --fork --kill-child --mount-proc'
  [[ $2 != *ipc* ]] || options+=' --ipc'
  # shellcheck disable=SC2016 # The inner shell expands it.
  [[ $2 != *uts* ]] || options+=' --uts' setup+=' && hostname box$OMPI_COMM_WORLD_RANK'
  [[ $2 != *shm* ]] || setup+=' && mount -t tmpfs none /dev/shm'
  [[ $2 != *full* ]] || setup+=' && mount -t tmpfs -o size=64k none /dev/shm'
  # shellcheck disable=SC2086 # The options are several words.
  unshare $options sh -c "$setup" || skip "this system refuses unshare $options"
  # The first process of a PID namespace is deaf to signals, so a shell takes that place.
  cat >enter <<SCRIPT
case \$OMPI_COMM_WORLD_RANK in $1) exec unshare $options sh -c '$setup && "\$@"; exit' sh "\$@" ;; esac
exec "\$@"
SCRIPT
}

# Nothing may go over the network, and nobody may complain.
cases_within() { # PLACEMENT PROGRAM [ARGUMENT]...
  OMPI_MCA_mpi_yield_when_idle=1 start_job "$1" --mca btl self "${@:2}" --zero=sends_network --zero=bytes_sent
  expect_success
  expect_messages 0
  ! grep -q 'UCX  *\(ERROR\|WARN\)' output || fail "UCX has printed errors of its own"
}

cases_in_containers() { # PLACEMENT RANKS KINDS ARGUMENT...
  make_containers "$2" "$3"
  cases_within "$1" sh enter "${mpi_cases[@]}" "${@:4}"
}

# Rank 1 dies in a container whose shell lives on, so that mpirun sees nothing.
killed_in_a_container() { # KINDS
  make_containers '*' "$1"
  # shellcheck disable=SC2016 # The inner shell expands them.
  start_job 2 --mca btl self --mca mpi_yield_when_idle 1 sh enter sh -c '
    [ "$OMPI_COMM_WORLD_RANK" = 1 ] || exec "$@"
    "$@" &
    until [ -e strike ]; do sleep 0.05; done
    kill -KILL $! && sleep 600' sh "${mpi_cases[@]}" doomed.one_only_waits
  await_cue ready0
  await_cue ready1
  touch strike go
  expect_prompt_failure
  expect_messages 1
  expect_message_with 'over shared memory' 'has died'
}

# Rank 1 has the network and the name of h2, as a pod has its own. mpirun takes it to be on h1.
cases_in_a_pod() { # ARGUMENT...
  needs_roceway
  export PMIX_MCA_ptl_base_if_include=e0
  # shellcheck disable=SC2016 # The inner shell expands them.
  start_job 2 --mca btl self --mca mpi_yield_when_idle 1 sh -c \
    '[ "$OMPI_COMM_WORLD_RANK" = 0 ] || set -- "$0" --on h2 "$@"; exec "$@"' \
    "$here/../../contrib/lab/hosts" "${mpi_cases[@]}" --nonzero=sends_network "$@"
  expect_success
  expect_messages 1
  expect_message_with 'shared memory' 'over RoCE' 'separate networks'
}

# A rank that cannot tell which namespaces it is in would not notice a death, so it uses RoCE.
cases_without_proc() { # ARGUMENT...
  make_containers 1 user
  # shellcheck disable=SC2016 # The inner shell expands them.
  start_job 2 --mca btl self --mca mpi_yield_when_idle 1 sh enter sh -c \
    '[ "$OMPI_COMM_WORLD_RANK" = 0 ] || mount -t tmpfs none "/proc/$$/ns"; exec "$@"' sh \
    "${mpi_cases[@]}" --nonzero=sends_network "$@"
  expect_success
  expect_messages 1
  expect_message_with 'shared memory' 'over RoCE' /proc
}
