test_unit_SOURCES += \
  test/progress/idle_watch_test.cc \
  test/progress/keeper_test.cc \
  test/progress/lock_test.cc
