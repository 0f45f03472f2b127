test_unit_SOURCES += \
  test/fabric/addresses_test.cc \
  test/fabric/host_test.cc \
  test/fabric/rail_test.cc \
  test/fabric/nic/nic_choice_test.cc \
  test/fabric/nic/traffic_class_test.cc \
  test/fabric/survey/survey_test.cc
