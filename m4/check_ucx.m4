dnl A UCX component fills in private structures, whose layout changes between minor releases.
AC_DEFUN([ROCEWAY_CHECK_UCX], [
  ROCEWAY_PACKAGE([UCX], [ucx], [UCX], [libucx-dev])
  AC_MSG_CHECKING([the release of UCX])
  roceway_ucx_version=`$PKG_CONFIG --modversion ucx`
  AC_MSG_RESULT([$roceway_ucx_version])
  AS_CASE([$roceway_ucx_version],
    [1.13|1.13.*], [],
    [AC_MSG_ERROR([UCX $roceway_ucx_version is not supported: Roceway needs UCX 1.13, which is the package libucx-dev of Debian 12])])
])
