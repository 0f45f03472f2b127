AC_DEFUN([ROCEWAY_CHECK_MICROHTTPD], [
  ROCEWAY_PACKAGE([MICROHTTPD], [libmicrohttpd >= 0.9.71], [GNU libmicrohttpd], [libmicrohttpd-dev])
])
