dnl Sets MPI_CPPFLAGS and MPI_LIBS for MPI programs, OMPI_CPPFLAGS and OMPI_LIBS for components,
dnl and defines the folder that holds Open MPI's own components.
AC_DEFUN([ROCEWAY_CHECK_OPEN_MPI], [
  ROCEWAY_PACKAGE([MPI], [ompi-c], [Open MPI], [libopenmpi-dev])
  AC_SUBST([MPI_CPPFLAGS], ["$MPI_CFLAGS -DOMPI_SKIP_MPICXX"])
  AC_SUBST([OMPI_CPPFLAGS], ["$MPI_CPPFLAGS $LIBEVENT_CFLAGS $HWLOC_CFLAGS $PMIX_CFLAGS"])
  dnl Its headers cast between unrelated types, and its free lists swap 16 bytes at once.
  AC_SUBST([OMPI_CXXFLAGS], [-fno-strict-aliasing])
  AS_CASE([$host_cpu], [x86_64], [OMPI_CXXFLAGS="$OMPI_CXXFLAGS -mcx16"])
  AC_SUBST([OMPI_LIBS], ["$MPI_LIBS -lopen-rte -lopen-pal"])
  ROCEWAY_HEADER([ompi/mca/pml/pml.h], [$OMPI_CPPFLAGS],
    [Open MPI built with its component headers (--with-devel-headers)], [libopenmpi-dev])

  AC_PATH_PROG([OMPI_INFO], [ompi_info], [],
    [`$PKG_CONFIG --variable=exec_prefix ompi-c`/bin$PATH_SEPARATOR$PATH])
  AS_IF([test -z "$OMPI_INFO"], [ROCEWAY_MISSING([ompi_info], [openmpi-bin])])
  AC_MSG_CHECKING([for Open MPI's components])
  roceway_components=`$OMPI_INFO --path pkglibdir --parsable | $SED -n 's/^path:pkglibdir://p'`
  AC_MSG_RESULT([$roceway_components])
  AS_IF([test -z "$roceway_components"], [ROCEWAY_MISSING([A working ompi_info], [openmpi-bin])])
  AC_DEFINE_UNQUOTED([ROCEWAY_OPEN_MPI_COMPONENTS], ["$roceway_components"],
    [The folder of Open MPI's own components.])
])
