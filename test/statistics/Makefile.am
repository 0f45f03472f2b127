test_unit_SOURCES += \
  test/statistics/segment_test.cc
