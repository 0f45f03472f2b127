dnl Open MPI's component headers include libevent's.
AC_DEFUN([ROCEWAY_CHECK_LIBEVENT], [
  ROCEWAY_LOOK_FIRST_IN([$roceway_ompi_lib], [
    ROCEWAY_PACKAGE([LIBEVENT], [libevent], [libevent], [libevent-dev])
  ])
])
