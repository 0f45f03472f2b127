src_libstack_la_SOURCES += \
  src/gpu/cuda.cc \
  src/gpu/device.cc \
  src/gpu/hip.cc \
  src/gpu/host_buffer.cc \
  src/gpu/loaded_drivers.cc \
  src/gpu/pipeline.cc

lib_LTLIBRARIES += src/gpu/libroceway_marker.la
src_gpu_libroceway_marker_la_LDFLAGS = -module -avoid-version -Wl,--as-needed
src_gpu_libroceway_marker_la_SOURCES = src/gpu/marker.c
