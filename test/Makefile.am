# `make check` builds the test programs, and test/run runs them.

check_PROGRAMS += test/unit
test_unit_CPPFLAGS = $(AM_CPPFLAGS) $(UCX_CFLAGS) $(HWLOC_CFLAGS) $(GTEST_CFLAGS) \
  -DROCEWAY_SOURCE_DIR='"$(abs_top_srcdir)"'
test_unit_LDADD = $(OPERATOR_LIBS) $(GTEST_LIBS)
test_unit_SOURCES =

check_PROGRAMS += test/bench
test_bench_CPPFLAGS = $(AM_CPPFLAGS) $(UCX_CFLAGS) $(BENCHMARK_CFLAGS)
test_bench_LDADD = src/libstack.la $(BENCHMARK_LIBS)
test_bench_SOURCES = test/bench_main.cc

# The unit tests in which threads share data. ThreadSanitizer has nothing to find in the others.
# Without quiet_load.cc, UCX's hook of madvise() would make a thread crash as it ends.
EXTRA_PROGRAMS = test/threaded
CLEANFILES += test/threaded
test_threaded_CPPFLAGS = $(test_unit_CPPFLAGS)
test_threaded_LDADD = src/libstack.la $(GTEST_LIBS)
test_threaded_SOURCES = \
  src/uct/quiet_load.cc \
  test/base/pending_warnings_test.cc \
  test/device/memory/userfault_monitor_test.cc \
  test/progress/idle_watch_test.cc \
  test/progress/keeper_test.cc \
  test/progress/lock_test.cc \
  test/sim/network.cc \
  test/sim/nic.cc \
  test/uct/stock_domain_test.cc

include test/sim/Makefile.am
include test/base/Makefile.am
include test/progress/Makefile.am
include test/statistics/Makefile.am
include test/diagnosis/Makefile.am
include test/wire/Makefile.am
include test/congestion/Makefile.am
include test/device/Makefile.am
include test/fabric/Makefile.am
include test/endpoint/Makefile.am
include test/uct/Makefile.am
include test/protocol/Makefile.am
include test/gpu/Makefile.am
include test/collective/Makefile.am
include test/report/Makefile.am
include test/check/Makefile.am
include test/cli/Makefile.am
include test/mpi/Makefile.am
include test/ops/Makefile.am

# Optimizing the unit tests' own code would take far longer than running it. The exception is the
# simulated network, which is most of what they run.
SIMULATION_OBJECTS = $(filter test/sim/%,$(test_unit_OBJECTS) $(test_threaded_OBJECTS))
UNIT_TEST_OBJECTS = $(filter-out $(SIMULATION_OBJECTS), \
  $(test_unit_OBJECTS) $(test_threaded_OBJECTS) $(test_verbs_OBJECTS))
WITH_PRECOMPILED_HEADER += $(SIMULATION_OBJECTS)
$(UNIT_TEST_OBJECTS) test/precompiled.h.gch: private override CXXFLAGS += -O0 -fno-lto
$(UNIT_TEST_OBJECTS): private override CXXFLAGS += -include test/precompiled.h
$(UNIT_TEST_OBJECTS): test/precompiled.h.gch
test/precompiled.h.gch: private override CPPFLAGS += $(GTEST_CFLAGS)
test/precompiled.h.gch: src/precompiled.h
