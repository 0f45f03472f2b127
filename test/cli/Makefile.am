test_unit_SOURCES += \
  test/cli/operator_test.cc
