# The programs that contrib/race runs.
noinst_PROGRAMS += contrib/bench/floor contrib/bench/pair
contrib_bench_floor_SOURCES = contrib/bench/floor.cc
contrib_bench_pair_SOURCES = contrib/bench/pair.cc
contrib_bench_pair_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
contrib_bench_pair_LDADD = $(MPI_LIBS)
noinst_PROGRAMS += contrib/bench/window
contrib_bench_window_SOURCES = contrib/bench/window.cc
contrib_bench_window_CPPFLAGS = $(contrib_bench_pair_CPPFLAGS)
contrib_bench_window_LDADD = $(MPI_LIBS)
noinst_PROGRAMS += contrib/bench/neighbour
contrib_bench_neighbour_SOURCES = contrib/bench/neighbour.cc
contrib_bench_neighbour_CPPFLAGS = $(contrib_bench_pair_CPPFLAGS)
contrib_bench_neighbour_LDADD = $(MPI_LIBS)

noinst_PROGRAMS += contrib/bench/phases
contrib_bench_phases_SOURCES = contrib/bench/phases.cc
contrib_bench_phases_CPPFLAGS = $(contrib_bench_pair_CPPFLAGS)
contrib_bench_phases_LDADD = $(MPI_LIBS)

noinst_PROGRAMS += contrib/bench/collectives
contrib_bench_collectives_SOURCES = contrib/bench/collectives.cc
contrib_bench_collectives_CPPFLAGS = $(contrib_bench_pair_CPPFLAGS)
contrib_bench_collectives_LDADD = $(MPI_LIBS)

noinst_PROGRAMS += contrib/bench/patterns
contrib_bench_patterns_SOURCES = contrib/bench/patterns.cc contrib/bench/traffic.h
contrib_bench_patterns_CPPFLAGS = $(contrib_bench_pair_CPPFLAGS)
contrib_bench_patterns_LDADD = $(MPI_LIBS)

noinst_PROGRAMS += contrib/bench/crowd
contrib_bench_crowd_SOURCES = contrib/bench/crowd.cc
contrib_bench_crowd_CPPFLAGS = $(contrib_bench_pair_CPPFLAGS)
contrib_bench_crowd_LDADD = $(MPI_LIBS)

# The program that contrib/cost runs.
noinst_PROGRAMS += contrib/bench/cost
contrib_bench_cost_SOURCES = contrib/bench/cost.cc
contrib_bench_cost_CPPFLAGS = $(contrib_bench_pair_CPPFLAGS)
contrib_bench_cost_LDADD = $(MPI_LIBS)

# The program that contrib/hardship runs.
noinst_PROGRAMS += contrib/bench/hardship
contrib_bench_hardship_SOURCES = contrib/bench/hardship.cc
contrib_bench_hardship_CPPFLAGS = $(contrib_bench_pair_CPPFLAGS)
contrib_bench_hardship_LDADD = $(MPI_LIBS)

# The program that contrib/gpu-check runs.
noinst_PROGRAMS += contrib/bench/gpu
contrib_bench_gpu_SOURCES = contrib/bench/gpu.cc
contrib_bench_gpu_CPPFLAGS = $(contrib_bench_pair_CPPFLAGS)
contrib_bench_gpu_LDADD = $(MPI_LIBS)
