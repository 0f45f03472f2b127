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

dnl ROCEWAY_TEST_PACKAGE(PREFIX, PKG-CONFIG-MODULES, WHAT, DEBIAN-PACKAGE)
dnl The same as ROCEWAY_PACKAGE for what only the tests need.
AC_DEFUN([ROCEWAY_TEST_PACKAGE], [
  PKG_CHECK_MODULES([$1], [$2], [],
    [AC_MSG_WARN([$3 is missing, so `make check' will fail: install the Debian package $4])])
  $1_CFLAGS=`echo " $[]$1_CFLAGS" | $SED 's/ -I/ -isystem /g'`
])

dnl ROCEWAY_PREFIX_OPTION(NAME, WHAT, DEFAULT)
dnl Sets with_NAME to an absolute folder, or to nothing.
AC_DEFUN([ROCEWAY_PREFIX_OPTION], [
  AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1=DIR], [the folder of $2 (default: $3)])])
  AS_CASE([$AS_TR_SH([with_$1])],
    [''|yes], [AS_TR_SH([with_$1])=],
    [no], [AC_MSG_ERROR([Roceway cannot be built without $2])],
    [AS_IF([test -d "$AS_TR_SH([with_$1])"], [],
       [AC_MSG_ERROR([--with-$1=$AS_TR_SH([with_$1]) is not a folder])])
     AS_TR_SH([with_$1])=`cd "$AS_TR_SH([with_$1])" && pwd`])
])

dnl ROCEWAY_LOOK_FIRST_IN(LIBRARY-FOLDER, CHECKS)
dnl For these checks alone, since a prefix may hold other packages too.
AC_DEFUN([ROCEWAY_LOOK_FIRST_IN], [
  roceway_saved_path=$PKG_CONFIG_PATH
  test -z "$1" || PKG_CONFIG_PATH="$1/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
  export PKG_CONFIG_PATH
  $2
  PKG_CONFIG_PATH=$roceway_saved_path
])

dnl ROCEWAY_RUN_PATH(LIBS-VARIABLE, LIBRARY-FOLDER)
dnl A library outside the system's folders is to be found with no LD_LIBRARY_PATH.
AC_DEFUN([ROCEWAY_RUN_PATH], [
  AS_CASE([$2], [/usr/lib|/usr/lib64|/usr/lib/*-linux-*], [], [$1="$[]$1 -R$2"])
])
