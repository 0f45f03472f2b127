src_libstack_la_SOURCES += \
  src/statistics/publisher.cc \
  src/statistics/reader.cc \
  src/statistics/segment.cc \
  src/statistics/summary.cc \
  src/statistics/values.cc
