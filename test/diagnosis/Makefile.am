test_unit_SOURCES += \
  test/diagnosis/verdict_test.cc \
  test/diagnosis/watchdog_test.cc
