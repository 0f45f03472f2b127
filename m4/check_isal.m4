AC_DEFUN([ROCEWAY_CHECK_ISAL], [
  ROCEWAY_PACKAGE([ISAL], [libisal], [ISA-L], [libisal-dev])
])
