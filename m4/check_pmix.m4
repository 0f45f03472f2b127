dnl Where Open MPI 5 has brought its own, that is installed beside it.
AC_DEFUN([ROCEWAY_CHECK_PMIX], [
  ROCEWAY_LOOK_FIRST_IN([$roceway_ompi_lib], [
    ROCEWAY_PACKAGE([PMIX], [pmix], [PMIx], [libpmix-dev])
  ])
])
