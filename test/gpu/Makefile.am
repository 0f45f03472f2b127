# Stand-ins for the GPUs' drivers, under their names, and what puts a program's buffers in them.
check_LTLIBRARIES += test/gpu/libcuda.la test/gpu/libamdhip64.la test/gpu/on_gpu.la
test_gpu_libcuda_la_LDFLAGS = -version-number 1 -rpath /nowhere
test_gpu_libcuda_la_CPPFLAGS = $(AM_CPPFLAGS)
test_gpu_libcuda_la_SOURCES = test/gpu/stand_in/cuda.cc test/gpu/stand_in/gpu.cc
test_gpu_libamdhip64_la_LDFLAGS = -version-number 6 -rpath /nowhere
test_gpu_libamdhip64_la_CPPFLAGS = $(AM_CPPFLAGS)
test_gpu_libamdhip64_la_SOURCES = test/gpu/stand_in/hip.cc test/gpu/stand_in/gpu.cc
test_gpu_on_gpu_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
test_gpu_on_gpu_la_LDFLAGS = -module -avoid-version -rpath /nowhere
test_gpu_on_gpu_la_LIBADD = $(MPI_LIBS)
test_gpu_on_gpu_la_SOURCES = test/gpu/on_gpu.cc

test_unit_SOURCES += test/gpu/pipeline_test.cc
