# Collectives.
src_libstack_la_SOURCES += \
  src/collective/allgather.cc \
  src/collective/alltoall.cc \
  src/collective/broadcast.cc \
  src/collective/choice.cc \
  src/collective/cursor.cc \
  src/collective/direct_alltoall.cc \
  src/collective/execution.cc \
  src/collective/placement.cc \
  src/collective/reduce_scatter.cc \
  src/collective/reduction.cc \
  src/collective/reduction_plan.cc \
  src/collective/schedule.cc \
  src/protocol/series.cc
