src_libstack_la_SOURCES += \
  src/uct/abi.cc \
  src/uct/component.cc \
  src/uct/endpoint.cc \
  src/uct/endpoint_calls.cc \
  src/uct/event_descriptor.cc \
  src/uct/interface.cc \
  src/uct/layout_check.cc \
  src/uct/memory_domain.cc

# The transport for stock UCX programs.
lib_LTLIBRARIES += src/libuct_roceway.la
src_libuct_roceway_la_CPPFLAGS = $(src_libstack_la_CPPFLAGS)
src_libuct_roceway_la_LDFLAGS = $(COMPONENT_LDFLAGS)
src_libuct_roceway_la_LIBADD = src/libstack.la
src_libuct_roceway_la_SOURCES = src/uct/plugin.cc
