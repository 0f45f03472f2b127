src_libstack_la_SOURCES += \
  src/congestion/flow.cc \
  src/congestion/controllers/automatic.cc \
  src/congestion/controllers/cubic.cc \
  src/congestion/controllers/dcqcn.cc \
  src/congestion/controllers/swift.cc \
  src/congestion/controllers/timely.cc
