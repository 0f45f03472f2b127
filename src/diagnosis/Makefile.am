src_libstack_la_SOURCES += \
  src/diagnosis/causes.cc \
  src/diagnosis/inquiry.cc \
  src/diagnosis/near_misses.cc \
  src/diagnosis/query_channel.cc \
  src/diagnosis/rank_state.cc \
  src/diagnosis/thread_activity.cc \
  src/diagnosis/verdict.cc \
  src/diagnosis/wait_graph.cc \
  src/diagnosis/watchdog.cc \
  src/diagnosis/wording.cc
