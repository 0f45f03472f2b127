src_libstack_la_SOURCES += \
  src/congestion/automatic.cc \
  src/congestion/cubic.cc \
  src/congestion/dcqcn.cc \
  src/congestion/flow.cc \
  src/congestion/swift.cc \
  src/congestion/timely.cc
