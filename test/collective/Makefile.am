test_unit_SOURCES += \
  test/collective/execution_test.cc \
  test/collective/free_list_test.cc \
  test/collective/many_ranks_test.cc \
  test/collective/world.cc \
  test/collective/algorithms/schedules_test.cc
