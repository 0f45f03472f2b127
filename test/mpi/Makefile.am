# The MPI test programs.

check_PROGRAMS += test/mpi/mpi_cases
test_mpi_mpi_cases_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
# The program replaces sched_yield and dlclose for the components that Open MPI loads.
test_mpi_mpi_cases_LDFLAGS = $(AM_LDFLAGS) -export-dynamic
test_mpi_mpi_cases_LDADD = $(MPI_LIBS) -lz
test_mpi_mpi_cases_SOURCES = \
  test/mpi/cases/absence.cc \
  test/mpi/cases/cancel.cc \
  test/mpi/cases/collectives.cc \
  test/mpi/cases/communicators.cc \
  test/mpi/cases/costs.cc \
  test/mpi/cases/datatypes.cc \
  test/mpi/cases/doomed.cc \
  test/mpi/cases/every_collective.cc \
  test/mpi/cases/fork.cc \
  test/mpi/cases/gpu.cc \
  test/mpi/cases/huge.cc \
  test/mpi/cases/incast.cc \
  test/mpi/cases/matching.cc \
  test/mpi/cases/modes.cc \
  test/mpi/cases/nic.cc \
  test/mpi/cases/one_sided.cc \
  test/mpi/cases/one_sided_accumulates.cc \
  test/mpi/cases/one_sided_epochs.cc \
  test/mpi/cases/one_sided_errors.cc \
  test/mpi/cases/one_sided_neighbours.cc \
  test/mpi/cases/persistent.cc \
  test/mpi/cases/pressure.cc \
  test/mpi/cases/probe.cc \
  test/mpi/cases/protocols.cc \
  test/mpi/cases/registration.cc \
  test/mpi/cases/scheduled_collectives.cc \
  test/mpi/cases/scheduled_threads_and_huge.cc \
  test/mpi/cases/self.cc \
  test/mpi/cases/shortage.cc \
  test/mpi/cases/signals.cc \
  test/mpi/cases/sizes.cc \
  test/mpi/cases/spawn.cc \
  test/mpi/cases/strays.cc \
  test/mpi/cases/stress.cc \
  test/mpi/cases/threads.cc \
  test/mpi/cases/truncation.cc \
  test/mpi/cases/weather.cc \
  test/mpi/cases/yield.cc \
  test/mpi/harness/buffer.cc \
  test/mpi/harness/check.cc \
  test/mpi/harness/counters.cc \
  test/mpi/harness/cues.cc \
  test/mpi/harness/group.cc \
  test/mpi/harness/main.cc \
  test/mpi/harness/options.cc \
  test/mpi/harness/process.cc \
  test/mpi/harness/random.cc \
  test/mpi/harness/sanitizers.cc \
  test/mpi/harness/system_calls.cc \
  test/mpi/harness/window.cc
WITH_PRECOMPILED_HEADER += $(test_mpi_mpi_cases_OBJECTS)
# The cases check results and time nothing, so they are not worth a long compilation.
$(test_mpi_mpi_cases_OBJECTS): private override CXXFLAGS += -Og -fno-lto

check_PROGRAMS += test/mpi/startup
test_mpi_startup_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS) $(UCX_CFLAGS)
test_mpi_startup_LDADD = $(MPI_LIBS)
test_mpi_startup_SOURCES = test/mpi/harness/check.cc test/mpi/startup.cc

check_PROGRAMS += test/mpi/check_icrc
test_mpi_check_icrc_LDADD = -lz
test_mpi_check_icrc_SOURCES = test/mpi/check_icrc.cc
