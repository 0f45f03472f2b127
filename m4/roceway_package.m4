dnl What the checks for dependencies share.

dnl ROCEWAY_MISSING(WHAT, DEBIAN-PACKAGE)
AC_DEFUN([ROCEWAY_MISSING], [AC_MSG_ERROR([$1 is missing: install the Debian package $2])])

dnl ROCEWAY_PACKAGE(PREFIX, PKG-CONFIG-MODULES, WHAT, DEBIAN-PACKAGE)
dnl Sets PREFIX_CFLAGS and PREFIX_LIBS. Include folders become system ones, so that our warnings
dnl do not apply to the headers of others.
AC_DEFUN([ROCEWAY_PACKAGE], [
  PKG_CHECK_MODULES([$1], [$2], [], [ROCEWAY_MISSING([$3], [$4])])
  $1_CFLAGS=`echo " $[]$1_CFLAGS" | $SED 's/ -I/ -isystem /g'`
])

dnl ROCEWAY_HEADER(HEADER, FLAGS, WHAT, DEBIAN-PACKAGE)
dnl Only looks for the file: some of these take seconds to compile.
AC_DEFUN([ROCEWAY_HEADER], [
  AC_MSG_CHECKING([for $1])
  roceway_saved_cppflags=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $2"
  AC_PREPROC_IFELSE([AC_LANG_SOURCE([[
#if !__has_include(<$1>)
#error missing
#endif
]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     ROCEWAY_MISSING([$3], [$4])])
  CPPFLAGS=$roceway_saved_cppflags
])
