src_liboperator_la_SOURCES += \
  src/check/archive.cc \
  src/check/check.cc \
  src/check/endpoint.cc \
  src/check/local_host.cc \
  src/check/measure.cc \
  src/check/message_sink.cc \
  src/check/pmix_job.cc \
  src/check/results.cc \
  src/check/schedule.cc \
  src/check/findings/findings.cc \
  src/check/findings/host_findings.cc \
  src/check/findings/symptoms.cc \
  src/check/probe/flow_scanner.cc \
  src/check/probe/probe.cc \
  src/check/probe/probe_socket.cc \
  src/check/probe/prober.cc
