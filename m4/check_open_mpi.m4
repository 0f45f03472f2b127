dnl ROCEWAY_OMPI_INFO(VARIABLE, KEY)
AC_DEFUN([ROCEWAY_OMPI_INFO], [$1=`echo "$roceway_info" | $SED -n 's/^$2://p' | $SED 1q`])

dnl Finds Open MPI through its ompi_info, and sets MPI_CPPFLAGS and MPI_LIBS for MPI programs.
AC_DEFUN([ROCEWAY_FIND_OPEN_MPI], [
  ROCEWAY_PREFIX_OPTION([ompi], [Open MPI], [the one whose ompi_info is in PATH])
  AS_IF([test -n "$with_ompi"],
    [AC_PATH_PROG([OMPI_INFO], [ompi_info], [], [$with_ompi/bin])
     AS_IF([test -z "$OMPI_INFO"],
       [AC_MSG_ERROR([--with-ompi=$with_ompi has no bin/ompi_info: name the prefix that Open MPI is installed in])])],
    [AC_PATH_PROG([OMPI_INFO], [ompi_info])
     AS_IF([test -z "$OMPI_INFO"], [ROCEWAY_MISSING([ompi_info], [openmpi-bin])])])

  AC_MSG_CHECKING([the release of Open MPI])
  roceway_info=`"$OMPI_INFO" --parsable --path all --config`
  OMPI_VERSION=`"$OMPI_INFO" --version | $SED -n 's/^Open MPI v//p'`
  ROCEWAY_OMPI_INFO([OMPI_COMPONENT_DIR], [path:pkglibdir])
  ROCEWAY_OMPI_INFO([roceway_ompi_bin], [path:bindir])
  ROCEWAY_OMPI_INFO([roceway_ompi_etc], [path:sysconfdir])
  ROCEWAY_OMPI_INFO([roceway_ompi_data], [path:pkgdatadir])
  ROCEWAY_OMPI_INFO([roceway_ompi_lib], [path:libdir])
  ROCEWAY_OMPI_INFO([roceway_ompi_include], [path:incdir])
  ROCEWAY_OMPI_INFO([roceway_ompi_headers], [path:pkgincludedir])
  ROCEWAY_OMPI_INFO([roceway_ompi_loads], [option:dlopen])
  AC_MSG_RESULT([$OMPI_VERSION])
  AS_CASE([$OMPI_VERSION],
    [4.1.*|5.0.*], [],
    [''], [AC_MSG_ERROR([$OMPI_INFO does not run])],
    [AC_MSG_ERROR([Open MPI $OMPI_VERSION in $roceway_ompi_bin is not supported: name a 4.1 or 5.0 with --with-ompi])])
  AS_IF([test "x$roceway_ompi_loads" = xno],
    [AC_MSG_ERROR([the Open MPI in $roceway_ompi_bin was built with --disable-dlopen, and cannot load components])])
  AS_IF([test -f "$roceway_ompi_include/mpi.h"], [],
    [ROCEWAY_MISSING([$roceway_ompi_include/mpi.h], [libopenmpi-dev])])

  dnl On Debian the plain name may lead to another MPI.
  roceway_mpirun=$roceway_ompi_bin/mpirun.openmpi
  test -x "$roceway_mpirun" || roceway_mpirun=$roceway_ompi_bin/mpirun
  AC_SUBST([OMPI_VERSION])
  AC_SUBST([OMPI_COMPONENT_DIR])
  AC_DEFINE_UNQUOTED([ROCEWAY_OPEN_MPI_VERSION], ["$OMPI_VERSION"], [The release of Open MPI.])
  AC_DEFINE_UNQUOTED([ROCEWAY_OPEN_MPI_LAUNCHER], ["$roceway_mpirun"], [Its mpirun.])
  AC_DEFINE_UNQUOTED([ROCEWAY_OPEN_MPI_COMPONENTS], ["$OMPI_COMPONENT_DIR"],
    [The folder of its own components.])
  AC_DEFINE_UNQUOTED([ROCEWAY_OPEN_MPI_CONFIGURATION], ["$roceway_ompi_etc"],
    [The folder of its parameter files.])
  AC_DEFINE_UNQUOTED([ROCEWAY_OPEN_MPI_PARAMETER_SETS], ["$roceway_ompi_data/amca-param-sets"],
    [The folder in which it looks for the files of --tune.])

  AC_SUBST([MPI_CPPFLAGS], ["-isystem $roceway_ompi_include -DOMPI_SKIP_MPICXX"])
  test "x$roceway_ompi_include" != x/usr/include || MPI_CPPFLAGS=-DOMPI_SKIP_MPICXX
  AC_SUBST([MPI_LIBS], ["-L$roceway_ompi_lib -lmpi"])
  ROCEWAY_RUN_PATH([MPI_LIBS], [$roceway_ompi_lib])
])

dnl Sets roceway_headers to the flags that find Open MPI's component headers.
AC_DEFUN([ROCEWAY_FIND_COMPONENT_HEADERS], [
  ROCEWAY_PREFIX_OPTION([ompi-source],
    [the tree in which Open MPI was configured, if it was installed without --with-devel-headers], [none])
  AS_IF([test -z "$with_ompi_source"], [
    AS_IF([test -f "$roceway_ompi_headers/ompi/mca/pml/pml.h"], [],
      [AC_MSG_ERROR([the Open MPI in $roceway_ompi_bin was installed without its component headers: make a tree with contrib/configure-ompi, and name it with --with-ompi-source])])
    roceway_headers="-isystem $roceway_ompi_headers"
    for roceway_each in "$roceway_ompi_headers"/opal/mca/hwloc/hwloc*/hwloc/include \
        "$roceway_ompi_headers"/opal/mca/event/libevent*/libevent \
        "$roceway_ompi_headers"/opal/mca/event/libevent*/libevent/include; do
      test ! -d "$roceway_each" || roceway_headers="$roceway_headers -isystem $roceway_each"
    done
  ], [
    roceway_tree=$with_ompi_source
    AS_IF([test -f "$roceway_tree/opal/include/opal_config.h"], [],
      [AC_MSG_ERROR([--with-ompi-source=$roceway_tree: Open MPI's configure has not run there])])
    dnl Another compiler may have built it. What mpi.h does not show is checked at load time.
    AS_IF([diff -I OPAL_BUILD_PLATFORM_COMPILER "$roceway_tree/ompi/include/mpi.h" \
        "$roceway_ompi_include/mpi.h" >&AS_MESSAGE_LOG_FD], [],
      [AC_MSG_ERROR([--with-ompi-source=$roceway_tree is not configured as the Open MPI in $roceway_ompi_bin was: config.log shows how their mpi.h differ; make the tree with contrib/configure-ompi])])
    roceway_source=`$SED -n 's/^abs_top_srcdir = //p' "$roceway_tree/Makefile"`
    roceway_headers=
    for roceway_each in "" /opal/include /orte/include /ompi/include; do
      roceway_headers="$roceway_headers -isystem $roceway_tree$roceway_each -isystem $roceway_source$roceway_each"
    done
    dnl Its own flags name the hwloc and libevent that it uses, embedded or not.
    for roceway_each in `$SED -n 's/^CPPFLAGS = //p' "$roceway_tree/Makefile" |
        $SED "s|.(top_srcdir)|$roceway_source|g; s|.(top_builddir)|$roceway_tree|g"`; do
      AS_CASE([$roceway_each], [-I/usr/include], [],
        [-I/*], [roceway_headers="$roceway_headers -isystem `echo "x$roceway_each" | cut -c 4-`"])
    done
  ])
])

dnl Sets OMPI_CPPFLAGS, OMPI_CXXFLAGS and OMPI_LIBS for components.
AC_DEFUN([ROCEWAY_CHECK_OPEN_MPI], [
  ROCEWAY_FIND_COMPONENT_HEADERS
  AC_SUBST([OMPI_CPPFLAGS],
    ["$MPI_CPPFLAGS $roceway_headers $LIBEVENT_CFLAGS $HWLOC_CFLAGS $PMIX_CFLAGS"])
  AC_ARG_ENABLE([in-ompi],
    [AS_HELP_STRING([--enable-in-ompi],
      [also install components in Open MPI's own folder, for `mpirun --mca pml roceway'])])
  AM_CONDITIONAL([IN_OPEN_MPI], [test "x$enable_in_ompi" = xyes])
  AS_IF([test "x$enable_in_ompi" = xyes], [roceway_in_ompi=true], [roceway_in_ompi=false])
  AC_DEFINE_UNQUOTED([ROCEWAY_IN_OPEN_MPI], [$roceway_in_ompi],
    [Whether the components in Open MPI's own folder lead to this copy.])
  AC_SUBST([OMPI_RELEASE], [`echo "$OMPI_VERSION" | cut -d . -f 1,2 | tr . _`])
  AM_CONDITIONAL([OPEN_MPI_4_1], [test "$OMPI_RELEASE" = 4_1])
  OMPI_CPPFLAGS="$OMPI_CPPFLAGS -DROCEWAY_OPEN_MPI_HEADER='\"mca/release/$OMPI_RELEASE.h\"'"
  dnl Its headers cast between unrelated types.
  AC_SUBST([OMPI_CXXFLAGS], [-fno-strict-aliasing])
  AC_SUBST([OMPI_LIBS], ["$MPI_LIBS -lopen-pal"])
  AS_CASE([$OMPI_VERSION],
    [4.*], [OMPI_LIBS="$OMPI_LIBS -lopen-rte"],
    [OMPI_LIBS="$OMPI_LIBS $PMIX_LIBS"])
])
