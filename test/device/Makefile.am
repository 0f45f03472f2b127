test_unit_SOURCES += \
  test/device/contract_test.cc \
  test/device/engine/engine_test.cc \
  test/device/engine/rc/reliability_test.cc \
  test/device/engine/rc/repair_test.cc \
  test/device/engine/rc/room_test.cc \
  test/device/engine/rigs.cc \
  test/device/engine/udp/loans_test.cc \
  test/device/engine/udp/socket_test.cc \
  test/device/memory/registration_cache_test.cc \
  test/device/memory/userfault_monitor_test.cc \
  test/device/verbs/credit_test.cc

# These need Soft-RoCE devices, so test/nic runs them in a guest.
check_PROGRAMS += test/verbs
test_verbs_CPPFLAGS = $(test_unit_CPPFLAGS) $(VERBS_CFLAGS)
test_verbs_LDADD = src/libstack.la $(GTEST_LIBS)
test_verbs_SOURCES = \
  test/device/contract_test.cc \
  test/device/verbs/links.cc \
  test/device/verbs/provider_test.cc \
  test/device/verbs/rigs.cc \
  test/device/verbs/stand_in_test.cc \
  $(test_nic_stand_in_la_SOURCES)

# Stand-ins for real NICs. test/verbs has them linked in, and MPI jobs preload them.
check_LTLIBRARIES += test/nic/stand_in.la
test_nic_stand_in_la_CPPFLAGS = $(AM_CPPFLAGS) $(VERBS_CFLAGS)
test_nic_stand_in_la_LDFLAGS = -module -avoid-version -rpath /nowhere
test_nic_stand_in_la_SOURCES = \
  test/device/verbs/stand_in/nic.cc \
  test/device/verbs/stand_in/events.cc \
  test/device/verbs/stand_in/profile.cc \
  test/device/verbs/stand_in/verbs.cc
