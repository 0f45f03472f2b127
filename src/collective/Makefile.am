src_libstack_la_SOURCES += \
  src/collective/choice.cc \
  src/collective/cursor.cc \
  src/collective/execution.cc \
  src/collective/placement.cc \
  src/collective/schedule.cc \
  src/collective/algorithms/allgather.cc \
  src/collective/algorithms/alltoall.cc \
  src/collective/algorithms/broadcast.cc \
  src/collective/algorithms/direct_alltoall.cc \
  src/collective/algorithms/reduce_scatter.cc \
  src/collective/algorithms/reduction.cc \
  src/collective/algorithms/reduction_plan.cc
