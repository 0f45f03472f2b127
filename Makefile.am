# One Makefile builds everything. Each folder's fragment appends to the lists that start here.

ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(top_srcdir)/src -I$(top_srcdir)
AM_CFLAGS = $(WARNING_FLAGS) -fvisibility=hidden -pthread
# Programs get -fPIC too, so that they can share a precompiled header with the libraries.
AM_CXXFLAGS = $(WARNING_FLAGS) $(TUNING_FLAGS) -fvisibility=hidden -fvisibility-inlines-hidden \
  -pthread -fPIC
AM_DEFAULT_SOURCE_EXT = .cc

bin_PROGRAMS =
check_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
CLEANFILES =
EXTRA_DIST = CHANGELOG.md LICENSE autogen.sh

# The objects whose sources are compiled with src/precompiled.h in front.
WITH_PRECOMPILED_HEADER =

include src/Makefile.am
include mca/Makefile.am
include contrib/Makefile.am
include contrib/install/Makefile.am
include test/Makefile.am

# Parsing the standard headers would take a third of the build. A compiler that cannot use the
# precompiled form, as when a target has other flags, reads the header itself.
CLEANFILES += src/precompiled.h.gch test/precompiled.h.gch
%/precompiled.h.gch: %/precompiled.h
	$(AM_V_CXX)$(MKDIR_P) $(@D) && $(CXXCOMPILE) -x c++-header -c -o $@ $<
$(WITH_PRECOMPILED_HEADER): private override CXXFLAGS += -include src/precompiled.h
$(WITH_PRECOMPILED_HEADER): src/precompiled.h.gch

# The lists above leave out headers, scripts and docs. A clone knows all its files, and a tarball has
# the list that it was made from.
dist-hook:
	if test -f $(srcdir)/MANIFEST; then cat $(srcdir)/MANIFEST; else git -C $(srcdir) ls-files; fi \
	  >$(distdir)/MANIFEST
	to=$$(cd $(distdir) && pwd) && cd $(srcdir) && xargs -d '\n' cp -fp --parents -t "$$to" <"$$to/MANIFEST"

# For clang-tidy, which reads every source with the flags of all targets together.
.PHONY: print-sources print-lint-flags
print-sources:
	$(info $(sort $(SOURCES)))
print-lint-flags:
	$(info $(DEFS) -I$(abs_top_builddir) -I$(abs_top_srcdir)/src -I$(abs_top_srcdir) \
	  $(OMPI_CPPFLAGS) $(UCX_CFLAGS) $(ISAL_CFLAGS) $(VERBS_CFLAGS) $(CPPFLAGS) \
	  $(sort $(filter -D%,$(foreach list,$(filter %_CPPFLAGS,$(.VARIABLES)),$($(list))))))
