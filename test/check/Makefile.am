test_unit_SOURCES += \
  test/check/codec_test.cc \
  test/check/schedule_test.cc \
  test/check/findings/findings_test.cc
