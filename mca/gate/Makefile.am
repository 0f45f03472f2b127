# For Open MPI's own folder. Only the PML needs a gate, as the other components load nothing.
if IN_OPEN_MPI
gatedir = $(OMPI_COMPONENT_DIR)
gate_LTLIBRARIES = mca/gate/mca_pml_roceway.la mca/gate/mca_osc_roceway.la \
  mca/gate/mca_coll_roceway.la mca/gate/mca_coll_roceway_gpu.la
endif

mca_gate_mca_pml_roceway_la_CPPFLAGS = $(AM_CPPFLAGS) $(OMPI_CPPFLAGS) \
  -DROCEWAY_REAL_PML='"$(componentdir)/mca_pml_roceway.so"'
mca_gate_mca_pml_roceway_la_CXXFLAGS = $(mca_mca_pml_roceway_la_CXXFLAGS)
mca_gate_mca_pml_roceway_la_LDFLAGS = -module -avoid-version -Wl,--as-needed \
  -Wl,--version-script=$(top_srcdir)/src/exports.map
mca_gate_mca_pml_roceway_la_SOURCES = mca/gate/gate.cc

mca_gate_mca_osc_roceway_la_CPPFLAGS = $(mca_mca_osc_roceway_la_CPPFLAGS)
mca_gate_mca_osc_roceway_la_LDFLAGS = $(mca_mca_osc_roceway_la_LDFLAGS)
mca_gate_mca_osc_roceway_la_SOURCES = $(mca_mca_osc_roceway_la_SOURCES)

mca_gate_mca_coll_roceway_la_CPPFLAGS = $(mca_mca_coll_roceway_la_CPPFLAGS)
mca_gate_mca_coll_roceway_la_CXXFLAGS = $(mca_mca_coll_roceway_la_CXXFLAGS)
mca_gate_mca_coll_roceway_la_LDFLAGS = $(mca_mca_coll_roceway_la_LDFLAGS)
mca_gate_mca_coll_roceway_la_SOURCES = $(mca_mca_coll_roceway_la_SOURCES)

mca_gate_mca_coll_roceway_gpu_la_CPPFLAGS = $(mca_mca_coll_roceway_gpu_la_CPPFLAGS)
mca_gate_mca_coll_roceway_gpu_la_CXXFLAGS = $(mca_mca_coll_roceway_gpu_la_CXXFLAGS)
mca_gate_mca_coll_roceway_gpu_la_LDFLAGS = $(mca_mca_coll_roceway_gpu_la_LDFLAGS)
mca_gate_mca_coll_roceway_gpu_la_SOURCES = $(mca_mca_coll_roceway_gpu_la_SOURCES)
