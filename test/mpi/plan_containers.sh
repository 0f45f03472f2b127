# The tests of scenarios/containers.sh, in the form of plan.sh.
# shellcheck shell=bash disable=SC2154 # See plan.sh.

readonly container_work=(--light modes one_sided_neighbours
  one_sided.accumulates_of_all_ranks_are_atomic_and_applied_once)

# A sanitizer cannot look for leaks in a PID namespace.
plan_private_dev_shm() {
  check containers/ipc-and-dev-shm 120 cases_in_containers 2 '*' ipc,shm --nonzero=sends_read \
    "${container_work[@]}"
}

plan_containers() {
  local all=user,pid,ipc,uts,shm kinds
  check containers/all-namespaces 180 cases_in_containers 4 '*' $all "${container_work[@]}" \
    matching stress collectives datatypes.long_pipeline_keeps_its_place \
    one_sided.put_and_get_in_every_flavor_and_epoch \
    one_sided.exclusive_locks_exclude_all_other_kinds
  check containers/keeper-is-woken 60 cases_in_containers 2 '*' $all --light \
    one_sided.every_call_completes_while_the_target_computes
  plan_private_dev_shm
  for kinds in user pid uts; do
    check "containers/$kinds" 90 cases_in_containers 2 '*' $kinds "${container_work[@]}"
  done
  # The rank outside may open the memory of the one inside, but not the other way round.
  check containers/user-of-one 90 cases_in_containers 2 1 user "${container_work[@]}"
  check containers/full-dev-shm 90 cases_in_containers 2 1 full "${container_work[@]}"
  check containers/no-descriptors-at-first-contact 60 cases_in_containers 2 '*' $all \
    shortage.of_descriptors_at_first_contact
  check containers/pod 60 cases_in_a_pod --light modes
  check containers/no-proc 60 cases_without_proc --light modes
  check containers/killed 60 killed_in_a_container $all
}
