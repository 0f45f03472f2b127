src_libstack_la_SOURCES += \
  src/wire/ack_extension.cc \
  src/wire/crc32.cc \
  src/wire/icrc.cc \
  src/wire/packet.cc
