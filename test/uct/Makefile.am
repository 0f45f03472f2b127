test_unit_SOURCES += \
  test/uct/failure_test.cc \
  test/uct/interface_test.cc \
  test/uct/stock_domain_test.cc
