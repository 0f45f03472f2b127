AC_DEFUN([ROCEWAY_CHECK_BENCHMARK], [
  ROCEWAY_PACKAGE([BENCHMARK], [benchmark], [Google Benchmark], [libbenchmark-dev])
])
