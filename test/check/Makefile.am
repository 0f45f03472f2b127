test_unit_SOURCES += \
  test/check/codec_test.cc \
  test/check/findings_test.cc \
  test/check/schedule_test.cc
