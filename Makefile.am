# One Makefile builds everything. Each folder's fragment appends to the lists that start here.

ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(top_srcdir)/src -I$(top_srcdir)
AM_CFLAGS = $(WARNING_FLAGS) -fvisibility=hidden -pthread
AM_CXXFLAGS = $(WARNING_FLAGS) -fvisibility=hidden -fvisibility-inlines-hidden -pthread

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
CLEANFILES =
EXTRA_DIST = LICENSE autogen.sh

include src/Makefile.am
include src/cli/Makefile.am
include mca/Makefile.am
include contrib/Makefile.am
include test/Makefile.am
