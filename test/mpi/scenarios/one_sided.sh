# Jobs about osc/roceway.
# shellcheck shell=bash disable=SC2154 # See common.sh.

# With Open MPI's default choice of components, among which osc/rdma and osc/sm want such windows.
chosen_by_default() {
  needs_roceway
  local folders cases=("${mpi_cases[@]}" --light one_sided.fences_separate_rounds)
  export OMPI_MCA_mpi_yield_when_idle=1
  folders=$("$roceway" run printenv OMPI_MCA_mca_base_component_path)
  mpirun -np 2 -H h1:2 --mca pml roceway --mca mca_base_component_path "$folders" \
    "${cases[@]}" one_sided.post_and_start_separate_rounds
  # Beside another PML it must stand aside.
  mpirun -np 2 -H h1:2 --mca pml ob1 --mca osc roceway,sm --mca mca_base_component_path "$folders" \
    "${cases[@]}" --stock
}

datatypes_are_flattened_once() {
  needs_roceway
  mpicc -rdynamic "$here/flattening.c" -o flattening -ldl
  start_job 1 ./flattening
  expect_success
}

death_in_a_window() { # PLACEMENT CASE WORDS
  needs_roceway
  start_job "$1" "${outliving_shell[@]}" "${mpi_cases[@]}" "doomed.$2"
  expect_prompt_failure
  expect_message_with "$3"
}

# With each kind of window and of synchronization that the program offers.
osu_one_sided_verifies() { # PLACEMENT PROGRAM
  local help options=(-i 3 -x 1) window sync
  help=$(mpi 1+1 "$2" --help 2>&1)
  [[ $help != *"-c, --validation"* ]] || options+=(-c)
  [[ $help != *"-W, --window-size"* ]] || options+=(-W 4)
  for window in create allocate dynamic; do
    for sync in pscw fence lock flush flush_local lock_all; do
      # This one lists all kinds, and takes two.
      [[ $2 != *_bibw || $sync =~ pscw|fence ]] || continue
      echo "-w $window -s $sync"
      start_job "$1" "$2" -w $window -s $sync "${options[@]}"
      expect_success
      expect_messages 0
      grep -qE '^[0-9]+ +[0-9.]+' output || fail "it gave no figure"
      ! grep -qi fail output || fail "validation failed"
    done
  done
}
