src_libstack_la_SOURCES += \
  src/base/ip_address.cc \
  src/base/log.cc \
  src/base/pending_warnings.cc \
  src/base/random.cc \
  src/base/text.cc \
  src/base/counters/counters.cc \
  src/base/os/background_thread.cc \
  src/base/os/bound_socket.cc \
  src/base/os/files.cc \
  src/base/os/new_file.cc \
  src/base/settings/near_misses.cc \
  src/base/settings/parameter_files.cc \
  src/base/settings/rail_list.cc \
  src/base/settings/setting_sources.cc \
  src/base/settings/setting_values.cc \
  src/base/settings/settings.cc
