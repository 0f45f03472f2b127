dnl A UCX component fills in private structures, whose layout changes between minor releases. Each
dnl file in src/uct/releases describes one, and a build serves them all.
AC_DEFUN([ROCEWAY_LIST_UCX_RELEASES], [
  roceway_minors= roceway_releases=
  for roceway_file in "$srcdir"/src/uct/releases/1_*.h; do
    roceway_minor=`basename "$roceway_file" .h | $SED 's/^1_//'`
    roceway_minors="${roceway_minors:+$roceway_minors, }$roceway_minor"
    roceway_releases="${roceway_releases:+$roceway_releases, }1.$roceway_minor"
  done
  AC_DEFINE_UNQUOTED([ROCEWAY_UCX_MINORS], [$roceway_minors], [The supported releases of UCX 1.])
  AC_DEFINE_UNQUOTED([ROCEWAY_UCX_RELEASES], ["$roceway_releases"], [The same, for a message.])
  AC_DEFINE_UNQUOTED([ROCEWAY_UCX_NEWEST], ["uct/releases/1_$roceway_minor.h"],
    [The header of the newest, which includes the others.])
  AC_SUBST([CONFIG_STATUS_DEPENDENCIES], ['$(top_srcdir)/src/uct/releases'])
])

AC_DEFUN([ROCEWAY_CHECK_UCX], [
  ROCEWAY_LIST_UCX_RELEASES
  ROCEWAY_PREFIX_OPTION([ucx], [UCX], [the one that pkg-config finds])
  roceway_folder=
  AS_IF([test -n "$with_ucx"], [
    for roceway_each in "$with_ucx"/lib "$with_ucx"/lib64 "$with_ucx"/lib/*-linux-*; do
      test ! -f "$roceway_each/pkgconfig/ucx.pc" || roceway_folder=$roceway_each
    done
    AS_IF([test -z "$roceway_folder"],
      [AC_MSG_ERROR([--with-ucx=$with_ucx has no lib/pkgconfig/ucx.pc: name the prefix that UCX is installed in])])
  ])
  ROCEWAY_LOOK_FIRST_IN([$roceway_folder], [
    ROCEWAY_PACKAGE([UCX], [ucx], [UCX], [libucx-dev])
    roceway_version=`$PKG_CONFIG --modversion ucx`
    roceway_folder=`$PKG_CONFIG --variable=libdir ucx`
  ])
  dnl Which of these pkg-config names differs between releases.
  UCX_LIBS="$UCX_LIBS -lucp -luct -lucs -lucm"
  ROCEWAY_RUN_PATH([UCX_LIBS], [$roceway_folder])

  AC_MSG_CHECKING([the release of UCX])
  AC_MSG_RESULT([$roceway_version])
  roceway_release=`echo "$roceway_version" | cut -d . -f 1,2`
  AS_CASE([" $roceway_releases,"], [*" $roceway_release,"*], [],
    [AC_MSG_ERROR([UCX $roceway_version in $roceway_folder is not supported: name one of $roceway_releases with --with-ucx])])
])
