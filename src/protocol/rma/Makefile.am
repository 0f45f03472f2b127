# One-sided communication.
src_libstack_la_SOURCES += \
  src/protocol/rma/access.cc \
  src/protocol/rma/sync/accumulate_guard.cc \
  src/protocol/rma/circuit.cc \
  src/protocol/rma/sync/epochs.cc \
  src/protocol/rma/memory/exposure.cc \
  src/protocol/rma/memory/layout.cc \
  src/protocol/rma/sync/locks.cc \
  src/protocol/rma/operation.cc \
  src/protocol/rma/rank_map.h \
  src/protocol/rma/rdma.cc \
  src/protocol/rma/roster.cc \
  src/protocol/rma/service.cc \
  src/protocol/rma/window.cc
