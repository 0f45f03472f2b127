# The tests of osc/roceway beyond the topic one_sided, which plan.sh runs with the other topics.
# shellcheck shell=bash disable=SC2154 # See plan.sh.

plan_one_sided_threads() {
  check one-sided/threads 180 "$yield" cases 2+2 --light --thread-multiple one_sided_threads \
    one_sided_contention
}

plan_one_sided_deaths() {
  local died='rank 1 of a window has died' lost='and rank 1: .*has lost'
  check one-sided/death-in-an-accumulate 60 death_in_a_window 3 origin_dies_in_an_accumulate \
    "$died in the middle of an accumulate"
  check one-sided/death-with-a-lock-in-memory 60 death_in_a_window 3 holder_of_a_lock_in_memory_dies \
    "$died while this one waits for a lock"
  check one-sided/death-with-a-lock 60 death_in_a_window 2+1 holder_of_a_lock_dies "$lost"
  check one-sided/death-with-all-locks 60 death_in_a_window 2+1 holder_of_all_locks_dies "$lost"
  check one-sided/death-before-a-fence 60 death_in_a_window 1+1 partner_of_a_fence_dies "$lost"
  check one-sided/death-in-an-epoch 60 death_in_a_window 2 origin_of_an_epoch_dies "$lost"
}

plan_one_sided() {
  local all=(--light one_sided one_sided_contention)
  check one-sided/one-host 120 cases 4 --zero=bytes_sent "${all[@]}"
  check one-sided/neighbours 90 cases 4 one_sided_neighbours one_sided_stopped
  plan_one_sided_deaths
  check one-sided/four-hosts-loss 300 HOSTS=4 LOSS=50 cases 1+1+1+1 --nonzero=retransmissions \
    "${all[@]}"
  check one-sided/copies-refused 90 cases_in_container 2 --light --forbid-readv \
    --nonzero=single_copy_refusals one_sided
  check one-sided/chosen-by-default 60 chosen_by_default
  check one-sided/datatypes-flattened-once 30 datatypes_are_flattened_once
  plan_one_sided_threads
}

plan_osu_one_sided() { # FOLDER
  local program found=
  while IFS= read -r program; do
    found=yes
    check "osu/${program##*/}" 900 osu_one_sided_verifies 1+1 "$program"
    check "osu/${program##*/}-one-host" 900 osu_one_sided_verifies 2 "$program"
  done < <(find "$1" -type f -executable -name 'osu_*' -path '*/one-sided/*' | sort)
  [[ -n $found ]] || check osu/no-one-sided 30 fail "there are no one-sided OSU programs under $1"
}
