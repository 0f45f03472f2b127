# The programs of contrib/race, contrib/cost, contrib/hardship and contrib/gpu-check.
# `make bench` builds them, and so does `make check`.
BENCHMARKS = \
  contrib/bench/collectives \
  contrib/bench/cost \
  contrib/bench/crowd \
  contrib/bench/floor \
  contrib/bench/gpu \
  contrib/bench/hardship \
  contrib/bench/neighbour \
  contrib/bench/pair \
  contrib/bench/patterns \
  contrib/bench/phases \
  contrib/bench/window
check_PROGRAMS += $(BENCHMARKS)
.PHONY: bench
bench: $(BENCHMARKS)

BENCHMARK_OBJECTS = $(BENCHMARKS:%=%.$(OBJEXT))
WITH_PRECOMPILED_HEADER += $(BENCHMARK_OBJECTS)
$(BENCHMARK_OBJECTS): private override CPPFLAGS += $(MPI_CPPFLAGS)
$(filter-out %/floor,$(BENCHMARKS)): private override LIBS += $(MPI_LIBS)
