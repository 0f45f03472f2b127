src_libstack_la_SOURCES += \
  src/progress/idle_watch.cc \
  src/progress/keeper.cc \
  src/progress/lock.cc
