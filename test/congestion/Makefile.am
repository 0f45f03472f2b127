test_unit_SOURCES += \
  test/congestion/admission_test.cc \
  test/congestion/congestion_test.cc \
  test/congestion/crowd.cc \
  test/congestion/fairness_test.cc \
  test/congestion/share_test.cc
