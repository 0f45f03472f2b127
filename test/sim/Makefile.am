test_unit_SOURCES += \
  test/sim/network.cc \
  test/sim/nic.cc
