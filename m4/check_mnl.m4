AC_DEFUN([ROCEWAY_CHECK_MNL], [
  ROCEWAY_PACKAGE([MNL], [libmnl], [libmnl], [libmnl-dev])
])
