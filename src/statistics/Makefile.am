src_libroceway_la_SOURCES += \
  src/base/os/files.cc \
  src/base/text.cc \
  src/statistics/publisher.cc \
  src/statistics/reader.cc \
  src/statistics/segment.cc \
  src/statistics/summary.cc \
  src/statistics/values.cc

src_libstack_la_SOURCES += src/protocol/monitor/wait_notes.cc
src_libstack_la_SOURCES += src/protocol/monitor/traffic_log.cc src/protocol/monitor/wait_meter.cc
