# The stack, which the components, the command and the tests each link in.
noinst_LTLIBRARIES += src/libstack.la
src_libstack_la_CPPFLAGS = $(AM_CPPFLAGS) $(UCX_CFLAGS) $(ISAL_CFLAGS) $(HWLOC_CFLAGS) $(VERBS_CFLAGS) \
  $(MNL_CFLAGS)
src_libstack_la_LIBADD = $(UCX_LIBS) $(ISAL_LIBS) $(HWLOC_LIBS) $(VERBS_LIBS) $(MNL_LIBS)
src_libstack_la_SOURCES =

# What only the command and its tests need. No rank links it, or its libraries.
noinst_LTLIBRARIES += src/liboperator.la
src_liboperator_la_CPPFLAGS = $(AM_CPPFLAGS) $(PMIX_CFLAGS) $(MNL_CFLAGS) $(MICROHTTPD_CFLAGS)
src_liboperator_la_SOURCES =
OPERATOR_LIBS = src/liboperator.la src/libstack.la $(PMIX_LIBS) $(MNL_LIBS) $(MICROHTTPD_LIBS)

# A component is never unloaded: UCX keeps pointers into it, and the keeper may outlive its user.
COMPONENT_LDFLAGS = -pthread -Wl,-z,nodelete -Wl,--as-needed $(NO_UNDEFINED_LDFLAGS) \
  -Wl,--version-script=$(top_srcdir)/src/exports.map -Wl,-Bsymbolic

include src/base/Makefile.am
include src/progress/Makefile.am
include src/statistics/Makefile.am
include src/diagnosis/Makefile.am
include src/wire/Makefile.am
include src/congestion/Makefile.am
include src/netlink/Makefile.am
include src/device/Makefile.am
include src/fabric/Makefile.am
include src/endpoint/Makefile.am
include src/uct/Makefile.am
include src/protocol/Makefile.am
include src/gpu/Makefile.am
include src/collective/Makefile.am
include src/report/Makefile.am
include src/check/Makefile.am
include src/cli/Makefile.am

WITH_PRECOMPILED_HEADER += $(src_libstack_la_OBJECTS) $(src_liboperator_la_OBJECTS) \
  $(src_cli_roceway_OBJECTS)
