test_unit_SOURCES += \
  test/protocol/cancel_test.cc \
  test/protocol/cluster.cc \
  test/protocol/failover_test.cc \
  test/protocol/in_place_test.cc \
  test/protocol/large_job.cc \
  test/protocol/large_job_test.cc \
  test/protocol/scale_test.cc \
  test/protocol/worker_test.cc \
  test/protocol/eager/credit_pool_test.cc \
  test/protocol/eager/credit_test.cc \
  test/protocol/eager/fragmented_test.cc \
  test/protocol/match/chain_test.cc \
  test/protocol/match/matching_test.cc \
  test/protocol/monitor/monitor_messages_test.cc \
  test/protocol/monitor/state_reader_test.cc \
  test/protocol/monitor/traffic_log_test.cc \
  test/protocol/monitor/wait_meter_test.cc \
  test/protocol/monitor/watchdog_adapter_test.cc \
  test/protocol/peer/peers_test.cc \
  test/protocol/peer/worker_address_test.cc \
  test/protocol/rma/memory/exposure_test.cc \
  test/protocol/rma/memory/layout_test.cc \
  test/protocol/rma/operation_test.cc \
  test/protocol/rma/rank_map_test.cc \
  test/protocol/rma/sync/fair_lock_test.cc \
  test/protocol/rma/window_test.cc \
  test/protocol/shm/mailboxes_test.cc \
  test/protocol/shm/ring_iface_test.cc

test_bench_SOURCES += test/protocol/match/matching_bench.cc
