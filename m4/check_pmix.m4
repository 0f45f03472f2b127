dnl Where Open MPI 5 has brought its own, that is installed beside it.
AC_DEFUN([ROCEWAY_CHECK_PMIX], [
  ROCEWAY_LOOK_FIRST_IN([$roceway_ompi_lib], [
    ROCEWAY_PACKAGE([PMIX], [pmix], [PMIx], [libpmix-dev])
    AC_DEFINE_UNQUOTED([ROCEWAY_PMIX_COMPONENTS], ["$($PKG_CONFIG --variable=libdir pmix)/pmix"],
      [The folder of PMIx's own components.])
  ])
])
