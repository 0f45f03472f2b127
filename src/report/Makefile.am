# What a rank needs to write a report. The command's part is in src/cli/Makefile.am.
src_libroceway_la_SOURCES += src/base/os/new_file.cc
src_libstack_la_SOURCES += \
  src/report/ending_watch.cc \
  src/report/endings.cc \
  src/report/record.cc \
  src/report/recorder.cc \
  src/report/report_file.cc
