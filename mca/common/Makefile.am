mca_mca_pml_roceway_la_SOURCES += \
  mca/common/buffer.cc \
  mca/common/flatten.cc \
  mca/common/gpu_memory.cc \
  mca/common/job_barrier.cc \
  mca/common/layout_check.cc \
  mca/common/messages.cc \
  mca/common/open_mpi.cc \
  mca/common/parameters.cc \
  mca/common/stack.cc
