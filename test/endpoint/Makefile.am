test_unit_SOURCES += \
  test/endpoint/address_test.cc \
  test/endpoint/connection_test.cc \
  test/endpoint/control_test.cc \
  test/endpoint/crowd_test.cc \
  test/endpoint/failover_test.cc \
  test/endpoint/nic_failover_test.cc \
  test/endpoint/liveness/failure_detector_test.cc \
  test/endpoint/memory/pinning_test.cc \
  test/endpoint/path/flows_test.cc \
  test/endpoint/path/paths_test.cc \
  test/endpoint/path/ping_load_test.cc \
  test/endpoint/rc/nic_lanes_test.cc \
  test/endpoint/rc/promotion_test.cc \
  test/endpoint/rc/quota_test.cc \
  test/endpoint/send/nic_send_test.cc \
  test/endpoint/send/send_log_test.cc \
  test/endpoint/send/software_rma_test.cc \
  test/endpoint/ud/datagram_credits_test.cc \
  test/endpoint/ud/datagram_test.cc \
  test/endpoint/ud/stream_test.cc
