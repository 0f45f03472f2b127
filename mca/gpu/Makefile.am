# coll/roceway_gpu, which is made as coll/roceway is.
component_LTLIBRARIES += mca/mca_coll_roceway_gpu.la
mca_mca_coll_roceway_gpu_la_CPPFLAGS = $(mca_mca_coll_roceway_la_CPPFLAGS)
mca_mca_coll_roceway_gpu_la_CXXFLAGS = $(mca_mca_coll_roceway_la_CXXFLAGS)
mca_mca_coll_roceway_gpu_la_LDFLAGS = $(mca_mca_coll_roceway_la_LDFLAGS)
mca_mca_coll_roceway_gpu_la_SOURCES = mca/gpu/component.cc

mca_mca_pml_roceway_la_SOURCES += \
  mca/gpu/module.cc \
  mca/gpu/request.cc \
  mca/gpu/shadow.cc

lib_LTLIBRARIES += mca/gpu/libroceway_gpu_query.la
mca_gpu_libroceway_gpu_query_la_CPPFLAGS = -D_GNU_SOURCE
mca_gpu_libroceway_gpu_query_la_LDFLAGS = -module -avoid-version -Wl,--as-needed
mca_gpu_libroceway_gpu_query_la_SOURCES = mca/gpu/query.c
