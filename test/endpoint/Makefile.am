# Tests of UD endpoints, paths and failover.

test_unit_SOURCES += \
  test/endpoint/crowd_test.cc \
  test/endpoint/datagram_room_test.cc \
  test/endpoint/failover_test.cc \
  test/endpoint/fickle_rails.h \
  test/endpoint/flows_test.cc \
  test/endpoint/nic_failover_test.cc \
  test/endpoint/nic_speed_test.cc \
  test/endpoint/paths_test.cc \
  test/endpoint/places_test.cc \
  test/endpoint/send_log_test.cc \
  test/endpoint/stream_test.cc \
  test/protocol/scale_test.cc
