# The Open MPI components.
componentdir = $(libdir)/openmpi
component_LTLIBRARIES = mca/mca_pml_roceway.la
mca_mca_pml_roceway_la_CPPFLAGS = $(AM_CPPFLAGS) $(OMPI_CPPFLAGS) $(UCX_CFLAGS)
mca_mca_pml_roceway_la_CXXFLAGS = $(AM_CXXFLAGS) $(OMPI_CXXFLAGS)
mca_mca_pml_roceway_la_LDFLAGS = -module -avoid-version $(COMPONENT_LDFLAGS)
mca_mca_pml_roceway_la_LIBADD = src/libstack.la $(OMPI_LIBS)
mca_mca_pml_roceway_la_SOURCES = \
  mca/common/buffer.cc \
  mca/common/buffer.h \
  mca/common/flatten.cc \
  mca/common/gpu_memory.cc \
  mca/monitor/hang_watch.cc \
  mca/common/job_barrier.cc \
  mca/common/job_barrier.h \
  mca/common/known_peers.h \
  mca/common/layout_check.cc \
  mca/common/layout_check.h \
  mca/common/messages.cc \
  mca/common/messages.h \
  mca/common/open_mpi.cc \
  mca/common/open_mpi.h \
  mca/common/parameters.cc \
  mca/common/parameters.h \
  mca/common/prelude.h \
  mca/monitor/run_record.cc \
  mca/common/stack.cc \
  mca/common/stack.h \
  mca/monitor/summary.cc \
  mca/monitor/waiting.cc \
  mca/pml/component.cc \
  mca/pml/onlookers.cc \
  mca/pml/onlookers.h \
  mca/pml/progress.cc \
  mca/pml/progress.h \
  mca/pml/receive.cc \
  mca/pml/receive.h \
  mca/pml/request.h \
  mca/pml/send.cc \
  mca/pml/send.h \
  mca/pml/thread_order.cc \
  mca/pml/thread_order.h \
  mca/pml/waiters.cc \
  mca/pml/waiters.h \
  src/uct/quiet_load.cc

if OPEN_MPI_4_1
mca_mca_pml_roceway_la_SOURCES += mca/release/4_1.cc
else
mca_mca_pml_roceway_la_SOURCES += mca/release/5_0.cc
endif
