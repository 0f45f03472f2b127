dnl Where Open MPI 5 has brought its own, that is installed beside it. 4.1 keeps its own to itself,
dnl but leaves a pmix.pc there.
AC_DEFUN([ROCEWAY_CHECK_PMIX], [
  roceway_pmix_lib=
  test ! -e "$roceway_ompi_lib/libpmix.so" || roceway_pmix_lib=$roceway_ompi_lib
  ROCEWAY_LOOK_FIRST_IN([$roceway_pmix_lib], [
    ROCEWAY_PACKAGE([PMIX], [pmix], [PMIx], [libpmix-dev])
    AC_DEFINE_UNQUOTED([ROCEWAY_PMIX_COMPONENTS], ["$($PKG_CONFIG --variable=libdir pmix)/pmix"],
      [The folder of PMIx's own components.])
  ])
])
