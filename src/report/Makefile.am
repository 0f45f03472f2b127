src_libstack_la_SOURCES += \
  src/report/ending_watch.cc \
  src/report/endings.cc \
  src/report/record.cc \
  src/report/recorder.cc \
  src/report/report_file.cc

src_liboperator_la_SOURCES += \
  src/report/findings.cc \
  src/report/job.cc \
  src/report/phrases.cc \
  src/report/reading.cc
