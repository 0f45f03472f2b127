# Jobs whose ranks are all alive, though something makes one look dead.
# shellcheck shell=bash disable=SC2154,SC2034 # See common.sh.

# The firewall of h2 rejects the TCP ports of ranks. mpirun's own lie elsewhere.
reject_tcp() { # HOW
  on h2 nft -f - <<NFT
table inet wall { chain in { type filter hook input priority 0; tcp dport 24791-25814 reject $1; }; }
NFT
}

stop_rank_1_for() { # SECONDS [COMMAND_WHILE_STOPPED]...
  needs_roceway
  start_job 1+1 "${mpi_cases[@]}" absence.traffic_resumes_after_a_stop
  await_cue ready
  kill -STOP "$(<ready)"
  "${@:2}"
  touch go
  await_cue sent
  sleep "$1"
  kill -CONT "$(<ready)" || true
  expect_success
}

paused_behind_a_firewall() { # HOW
  reject_tcp "$1"
  stop_rank_1_for 2
  expect_messages 0
}

killed_behind_a_firewall() { # HOW
  reject_tcp "$1"
  killed_unnoticed one_only_waits
  expect_message_with 'has died'
}

# As the questions of a crowd of other ranks do.
fill_accept_queue() {
  local tries
  for ((tries = 0; tries < 20; tries++)); do
    timeout 0.5 bash -c ": <>/dev/tcp/h2/$ROCEWAY_PORTS" || return 0
  done
  fail "the accept queue does not fill"
}

stopped_with_a_full_accept_queue() { # SECONDS
  export ROCEWAY_PORTS=24791
  on h2 sh -c 'echo 2 >/proc/sys/net/core/somaxconn' || skip "net.core.somaxconn cannot be set"
  stop_rank_1_for "$1" fill_accept_queue
  expect_messages 1
  expect_message_with '\bh2\b' stopped
}

cases_with_equal_bridges() { # As cases.
  add_equal_bridges 10
  OMPI_MCA_oob_tcp_if_include=e0 PRTE_MCA_prte_if_include=e0 cases "$@"
}
