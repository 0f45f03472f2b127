mca_mca_pml_roceway_la_SOURCES += \
  mca/monitor/hang_watch.cc \
  mca/monitor/run_record.cc \
  mca/monitor/summary.cc \
  mca/monitor/waiting.cc
