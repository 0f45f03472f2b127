# The tests of coll/roceway beyond the topic collectives, which plan.sh runs with the other topics.
# shellcheck shell=bash disable=SC2154 # See plan.sh.

plan_collectives_briefly() { # SECONDS
  check collectives/uneven-hosts "$1" HOSTS=3 cases_in_blocks 3+1+2 --light scheduled
  check collectives/threads "$1" cases 2+1 --light --thread-multiple scheduled_threads
}

plan_collectives() {
  plan_collectives_briefly 120
  check collectives/two-hosts 120 cases 1+1 scheduled
  check collectives/one-host 120 cases 3 --light scheduled
  check collectives/loss 240 LOSS=20 REORDERING=20 MTU=1500 cases 2+2 --light \
    --nonzero=retransmissions scheduled
  check collectives/no-credit 120 ROCEWAY_EAGER_MEMORY=64k cases 2+2 --light scheduled
  check collectives/turned-off 60 OMPI_MCA_coll=^roceway cases 1+1 --light --zero=collectives \
    collectives
  check collectives/turned-off-on-one-rank 60 collectives_turned_off_on_one_rank
  check collectives/first-call 60 cases 3+3 scheduled_first
  # With one rank on each host, han steps aside at its first call.
  local splits=(cases 1+1+1 scheduled.a_new_communicator_has_nothing_of_a_freed_one)
  check collectives/han-above 60 HOSTS=3 OMPI_MCA_coll_han_priority=100 "${splits[@]}"
  check collectives/han-below 60 HOSTS=3 OMPI_MCA_coll_han_priority=35 "${splits[@]}"
  check huge/collectives 180 cases_with_memory 6 1+1 scheduled_huge
}
