AC_DEFUN([ROCEWAY_CHECK_HWLOC], [
  ROCEWAY_PACKAGE([HWLOC], [hwloc >= 2], [hwloc 2], [libhwloc-dev])
])
