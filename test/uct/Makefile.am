test_unit_SOURCES += \
  test/uct/interface_test.cc
