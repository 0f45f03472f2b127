# `make check` builds the test programs, and test/run runs them.

check_PROGRAMS += test/unit
test_unit_CPPFLAGS = $(AM_CPPFLAGS) $(UCX_CFLAGS) $(HWLOC_CFLAGS) $(GTEST_CFLAGS) \
  -DROCEWAY_SOURCE_DIR='"$(abs_top_srcdir)"'
test_unit_LDADD = src/libstack.la $(GTEST_LIBS)
test_unit_SOURCES = \
  test/base/pending_warnings_test.cc \
  test/base/containers/scattered_test.cc \
  test/base/settings/rail_list_test.cc \
  test/base/settings/setting_sources_test.cc \
  test/base/settings/setting_values_test.cc \
  test/base/settings/settings_test.cc \
  test/sim/network.cc \
  test/sim/network.h \
  test/sim/nic.cc \
  test/sim/nic.h

check_PROGRAMS += test/bench
test_bench_CPPFLAGS = $(AM_CPPFLAGS) $(UCX_CFLAGS) $(BENCHMARK_CFLAGS)
test_bench_LDADD = src/libstack.la $(BENCHMARK_LIBS)
test_bench_SOURCES = \
  test/bench_main.cc

# Those of the unit tests that start a thread. ThreadSanitizer has nothing to find in the others.
EXTRA_PROGRAMS = test/threaded
CLEANFILES += test/threaded
test_threaded_CPPFLAGS = $(test_unit_CPPFLAGS)
test_threaded_LDADD = $(test_unit_LDADD)
# With UCX's hook of madvise(), a thread would crash as it ends.
test_threaded_SOURCES = src/uct/quiet_load.cc test/progress/keeper_test.cc test/sim/network.cc \
  test/sim/nic.cc test/uct/interface_test.cc test/base/pending_warnings_test.cc
test_threaded_SOURCES += test/device/memory/userfault_monitor_test.cc test/progress/idle_watch_test.cc

include test/lower_layers.am
include test/upper_layers.am
include test/nic_choice.am
include test/endpoint/Makefile.am
include test/mpi/Makefile.am
include test/gpu/Makefile.am
include test/ops/Makefile.am

# Optimizing the tests' own code would take far longer than running it.
$(test_unit_OBJECTS) $(test_threaded_OBJECTS) $(test_verbs_OBJECTS): \
  override CXXFLAGS += -O0 -g1 -fno-lto
# But the simulated network is most of what they run.
test/sim/unit-network.$(OBJEXT) unity/test_unit/test-sim-1.$(OBJEXT): override CXXFLAGS += -O1
