# The stack, which the components, the command and the tests each link in.
noinst_LTLIBRARIES += src/libroceway.la
src_libroceway_la_SOURCES = \
  src/base/counters.cc \
  src/base/setting_values.cc \
  src/base/settings.cc
