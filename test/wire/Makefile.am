test_unit_SOURCES += \
  test/wire/ack_extension_test.cc \
  test/wire/crc32_test.cc \
  test/wire/frames_test.cc \
  test/wire/icrc_test.cc \
  test/wire/mtu_test.cc \
  test/wire/packet_test.cc

test_bench_SOURCES += test/wire/codec_bench.cc
