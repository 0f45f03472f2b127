# Settings, as a user of mpirun and ompi_info meets them.
# shellcheck shell=bash disable=SC2154 # See common.sh.

expect_refusal() { # WORD...
  finish_job
  ((job_status != 0)) || fail "the job succeeded"
  ! grep -q '^modes\.' output || fail "the job got past MPI_Init"
  expect_message_with "$@"
}

# Through mpirun's -x, so that the PML has to refuse it: `roceway run` never sees it.
bad_variable() { # NAME VALUE
  needs_roceway
  start_job 1+1 -x "$1=$2" "${mpi_cases[@]}" modes
  expect_refusal "$1" "$2" allowed
}

bad_parameter() { # NAME VALUE
  needs_roceway
  start_job 1+1 --mca "$1" "$2" "${mpi_cases[@]}" modes
  expect_refusal "$1" "$2" allowed
}

bad_parameter_on_many_ranks() {
  needs_roceway
  start_job 4+4 --mca pml_roceway_eager_limit plenty "${mpi_cases[@]}" modes
  expect_refusal plenty
  expect_messages 1
}

unknown_variable() { # NAME
  needs_roceway
  start_job 1+1 -x "$1=1" "${mpi_cases[@]}" modes
  expect_refusal "$1"
}

# TCP would work, and must not be used instead.
missing_rail() {
  needs_roceway
  ROCEWAY_RAILS=nosuch0 start_job 1+1 "${mpi_cases[@]}" modes
  finish_job
  ((job_status != 0)) || fail "the job succeeded"
  expect_message_with nosuch0
}

parameter_takes_effect() {
  needs_roceway
  start_job 1+1 --mca pml_roceway_offload off "${mpi_cases[@]}" --light --zero=segmented_sends sizes
  expect_success
}

ompi_info_lists_settings() {
  local name
  needs_roceway
  "$roceway" run ompi_info --param pml roceway --level 9 --parsable >listing
  for name in rails ports socket_buffer offload peer_timeout eager_limit eager_memory read_budget \
    batching single_copy log_level; do
    grep -q "^mca:pml:roceway:param:pml_roceway_$name:help:." listing ||
      fail "ompi_info does not describe pml_roceway_$name"
  done
}
