AC_DEFUN([ROCEWAY_CHECK_LIBEVENT], [
  dnl Open MPI's component headers include libevent's.
  ROCEWAY_PACKAGE([LIBEVENT], [libevent], [libevent], [libevent-dev])
])
