# The programs that the tests of the operator's tools start.

check_PROGRAMS += test/ops/job test/ops/sick_job test/ops/stranger
test_ops_sick_job_CPPFLAGS = $(test_ops_job_CPPFLAGS)
test_ops_sick_job_LDADD = $(MPI_LIBS)
test_ops_sick_job_SOURCES = test/ops/sick_job.cc
test_ops_job_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
test_ops_job_LDADD = $(MPI_LIBS)
test_ops_job_SOURCES = test/ops/job.cc
test_ops_stranger_LDADD = src/libstack.la
test_ops_stranger_SOURCES = test/ops/stranger.cc

check_PROGRAMS += test/ops/slow_job
test_ops_slow_job_CPPFLAGS = $(test_ops_job_CPPFLAGS)
test_ops_slow_job_LDADD = $(MPI_LIBS)
test_ops_slow_job_SOURCES = test/ops/slow_job.cc

check_LTLIBRARIES += test/ops/fake_dcb.la
test_ops_fake_dcb_la_CPPFLAGS = $(AM_CPPFLAGS) $(MNL_CFLAGS)
test_ops_fake_dcb_la_LDFLAGS = -module -avoid-version -rpath /nowhere
test_ops_fake_dcb_la_LIBADD = $(MNL_LIBS)
test_ops_fake_dcb_la_SOURCES = test/ops/fake_dcb.cc
