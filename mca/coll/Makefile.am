# coll/roceway. See entry.h for why most of it is in the PML's library.
component_LTLIBRARIES += mca/mca_coll_roceway.la
mca_mca_coll_roceway_la_CPPFLAGS = $(AM_CPPFLAGS) $(OMPI_CPPFLAGS)
# Jobs that do not use Roceway may load it, so it is not to need the C++ library.
mca_mca_coll_roceway_la_CXXFLAGS = $(mca_mca_pml_roceway_la_CXXFLAGS) -fno-exceptions
mca_mca_coll_roceway_la_LDFLAGS = -module -avoid-version -Wl,--as-needed \
  -Wl,--version-script=$(top_srcdir)/src/exports.map
mca_mca_coll_roceway_la_SOURCES = mca/coll/component.cc

mca_mca_pml_roceway_la_SOURCES += \
  mca/coll/collectives.cc \
  mca/coll/han.cc \
  mca/coll/module.cc \
  mca/coll/placements.cc \
  mca/coll/request.cc \
  mca/coll/staging.cc
