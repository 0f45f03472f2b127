test_unit_SOURCES += \
  test/cli/common/lists_test.cc \
  test/cli/compare/comparison_test.cc \
  test/cli/stat/exporter_test.cc
