test_unit_SOURCES += \
  test/base/bytes_test.cc \
  test/base/ip_address_test.cc \
  test/base/log_test.cc \
  test/base/pending_warnings_test.cc \
  test/base/text_test.cc \
  test/base/timer_table_test.cc \
  test/base/containers/list_test.cc \
  test/base/containers/pool_test.cc \
  test/base/containers/ring_test.cc \
  test/base/containers/scattered_test.cc \
  test/base/os/new_file_test.cc \
  test/base/settings/nic_settings_test.cc \
  test/base/settings/rail_list_test.cc \
  test/base/settings/setting_sources_test.cc \
  test/base/settings/setting_values_test.cc \
  test/base/settings/settings_test.cc
