# The Open MPI components.
componentdir = $(libdir)/openmpi
component_LTLIBRARIES = mca/mca_pml_roceway.la
mca_mca_pml_roceway_la_CPPFLAGS = $(AM_CPPFLAGS) $(OMPI_CPPFLAGS) $(UCX_CFLAGS)
mca_mca_pml_roceway_la_CXXFLAGS = $(AM_CXXFLAGS) $(OMPI_CXXFLAGS)
mca_mca_pml_roceway_la_LDFLAGS = -module -avoid-version $(COMPONENT_LDFLAGS)
mca_mca_pml_roceway_la_LIBADD = src/libstack.la $(OMPI_LIBS)
mca_mca_pml_roceway_la_SOURCES = src/uct/quiet_load.cc
WITH_PRECOMPILED_HEADER += $(mca_mca_pml_roceway_la_OBJECTS)

include mca/release/Makefile.am
include mca/common/Makefile.am
include mca/monitor/Makefile.am
include mca/pml/Makefile.am
include mca/osc/Makefile.am
include mca/coll/Makefile.am
include mca/gpu/Makefile.am
include mca/gate/Makefile.am
