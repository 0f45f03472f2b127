# osc/roceway. See entry.h for why most of it is in the PML's library.
component_LTLIBRARIES += mca/mca_osc_roceway.la
mca_mca_osc_roceway_la_CPPFLAGS = $(AM_CPPFLAGS) $(OMPI_CPPFLAGS)
mca_mca_osc_roceway_la_LDFLAGS = -module -avoid-version
mca_mca_osc_roceway_la_SOURCES = mca/osc/component.c

mca_mca_pml_roceway_la_SOURCES += \
  mca/osc/accesses.cc \
  mca/osc/datatypes.cc \
  mca/osc/epochs.cc \
  mca/osc/gpu_buffers.cc \
  mca/osc/hints.cc \
  mca/osc/module.cc
