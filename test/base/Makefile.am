test_unit_SOURCES += \
  test/base/formats_test.cc \
  test/base/pending_warnings_test.cc \
  test/base/containers/containers_test.cc \
  test/base/containers/scattered_test.cc \
  test/base/os/new_file_test.cc \
  test/base/settings/nic_settings_test.cc \
  test/base/settings/rail_list_test.cc \
  test/base/settings/setting_sources_test.cc \
  test/base/settings/setting_values_test.cc \
  test/base/settings/settings_test.cc
