test_unit_SOURCES += \
  test/check/check_test.cc
