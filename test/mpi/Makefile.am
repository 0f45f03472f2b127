# The MPI test programs.

check_PROGRAMS += test/mpi/mpi_cases
test_mpi_mpi_cases_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
# The program replaces sched_yield and dlclose for the components that Open MPI loads.
test_mpi_mpi_cases_LDFLAGS = $(AM_LDFLAGS) -export-dynamic
test_mpi_mpi_cases_LDADD = $(MPI_LIBS) -lz
# The cases of a topic that has several files run in the order of this list.
test_mpi_mpi_cases_SOURCES = \
  test/mpi/cases/collectives/collectives.cc \
  test/mpi/cases/collectives/communicators.cc \
  test/mpi/cases/collectives/every_collective.cc \
  test/mpi/cases/collectives/scheduled_collectives.cc \
  test/mpi/cases/collectives/scheduled_threads_and_huge.cc \
  test/mpi/cases/devices/costs.cc \
  test/mpi/cases/devices/gpu.cc \
  test/mpi/cases/devices/nic.cc \
  test/mpi/cases/devices/registration.cc \
  test/mpi/cases/faults/absence.cc \
  test/mpi/cases/faults/doomed.cc \
  test/mpi/cases/faults/shortage.cc \
  test/mpi/cases/faults/strays.cc \
  test/mpi/cases/faults/weather.cc \
  test/mpi/cases/load/huge.cc \
  test/mpi/cases/load/incast.cc \
  test/mpi/cases/load/pressure.cc \
  test/mpi/cases/load/stress.cc \
  test/mpi/cases/load/threads.cc \
  test/mpi/cases/one_sided/access.cc \
  test/mpi/cases/one_sided/accumulates.cc \
  test/mpi/cases/one_sided/epochs.cc \
  test/mpi/cases/one_sided/errors.cc \
  test/mpi/cases/one_sided/neighbours.cc \
  test/mpi/cases/point_to_point/cancel.cc \
  test/mpi/cases/point_to_point/datatypes.cc \
  test/mpi/cases/point_to_point/matching.cc \
  test/mpi/cases/point_to_point/modes.cc \
  test/mpi/cases/point_to_point/persistent.cc \
  test/mpi/cases/point_to_point/probe.cc \
  test/mpi/cases/point_to_point/protocols.cc \
  test/mpi/cases/point_to_point/self.cc \
  test/mpi/cases/point_to_point/sizes.cc \
  test/mpi/cases/point_to_point/truncation.cc \
  test/mpi/cases/process/fork.cc \
  test/mpi/cases/process/signals.cc \
  test/mpi/cases/process/spawn.cc \
  test/mpi/cases/process/yield.cc \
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
test_mpi_startup_SOURCES = test/mpi/harness/check.cc test/mpi/environment/startup.cc

check_PROGRAMS += test/mpi/check_icrc
test_mpi_check_icrc_LDADD = -lz
test_mpi_check_icrc_SOURCES = test/mpi/network/check_icrc.cc
