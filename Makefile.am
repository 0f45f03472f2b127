# One Makefile builds everything. Each folder's fragment appends to the lists that start here.

ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(top_srcdir)/src -I$(top_srcdir)
AM_CFLAGS = $(WARNING_FLAGS) -fvisibility=hidden -pthread
AM_CXXFLAGS = $(WARNING_FLAGS) $(TUNING_FLAGS) -fvisibility=hidden -fvisibility-inlines-hidden \
  -pthread

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
CLEANFILES =
EXTRA_DIST = CHANGELOG.md LICENSE autogen.sh

include src/Makefile.am
include src/protocol/rma/Makefile.am
include src/collective/Makefile.am
include src/gpu/Makefile.am
include src/statistics/Makefile.am
include src/diagnosis/Makefile.am
include src/report/Makefile.am
include src/cli/Makefile.am
include mca/Makefile.am
include mca/osc/Makefile.am
include mca/coll/Makefile.am
include mca/gpu/Makefile.am
include mca/gate/Makefile.am
include contrib/Makefile.am
include contrib/install/Makefile.am
include test/Makefile.am

# The lists above leave out headers, scripts and docs. A clone knows all its files, and a tarball has
# the list that it was made from.
dist-hook:
	if test -f $(srcdir)/MANIFEST; then cat $(srcdir)/MANIFEST; else git -C $(srcdir) ls-files; fi \
	  >$(distdir)/MANIFEST
	to=$$(cd $(distdir) && pwd) && cd $(srcdir) && xargs -d '\n' cp -fp --parents -t "$$to" <"$$to/MANIFEST"

# For clang-tidy, which reads every source with the flags of all targets together.
.PHONY: print-c-sources print-lint-flags
print-c-sources:
	$(info $(sort $(filter %.c,$(SOURCES))))
print-lint-flags:
	$(info $(DEFS) -I$(abs_top_builddir) -I$(abs_top_srcdir)/src -I$(abs_top_srcdir) \
	  $(OMPI_CPPFLAGS) $(UCX_CFLAGS) $(ISAL_CFLAGS) $(VERBS_CFLAGS) $(CPPFLAGS) \
	  $(sort $(filter -D%,$(foreach list,$(filter %_CPPFLAGS,$(.VARIABLES)),$($(list))))))
