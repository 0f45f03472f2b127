test_unit_SOURCES += \
  test/report/report_test.cc
