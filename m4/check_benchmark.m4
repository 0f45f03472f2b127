AC_DEFUN([ROCEWAY_CHECK_BENCHMARK], [
  ROCEWAY_TEST_PACKAGE([BENCHMARK], [benchmark], [Google Benchmark], [libbenchmark-dev])
])
