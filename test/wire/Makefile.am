test_unit_SOURCES += \
  test/wire/codec_test.cc \
  test/wire/crc32_test.cc \
  test/wire/frames_test.cc

test_bench_SOURCES += test/wire/codec_bench.cc
