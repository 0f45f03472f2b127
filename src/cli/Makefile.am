# What only the command and its tests need. No rank links it, or its libraries.
noinst_LTLIBRARIES += src/liboperator.la
src_liboperator_la_CPPFLAGS = $(AM_CPPFLAGS) $(PMIX_CFLAGS) $(MNL_CFLAGS) $(MICROHTTPD_CFLAGS)
OPERATOR_LIBS = src/liboperator.la src/libstack.la $(PMIX_LIBS) $(MNL_LIBS) $(MICROHTTPD_LIBS)
src_liboperator_la_SOURCES = \
  src/check/check.cc \
  src/check/findings/findings.cc \
  src/check/findings/host_findings.cc \
  src/check/measure.cc \
  src/check/message_sink.cc \
  src/check/probe/probe.cc \
  src/check/probe/probe_socket.cc \
  src/check/probe/prober.cc \
  src/check/results.cc \
  src/check/schedule.cc \
  src/check/station.cc \
  src/check/probe/sweeper.cc \
  src/check/findings/symptoms.cc \
  src/check/team.cc \
  src/cli/check/command.cc \
  src/cli/check/page.cc \
  src/cli/check/report.cc \
  src/cli/compare/comparison.cc \
  src/cli/common/environment.cc \
  src/cli/info/host_report.cc \
  src/cli/common/job_settings.cc \
  src/cli/common/helper_process.cc \
  src/cli/common/html.cc \
  src/cli/report/job_page.cc \
  src/cli/report/job_report.cc \
  src/cli/common/json.cc \
  src/cli/common/lldp.cc \
  src/cli/stat/metrics_server.cc \
  src/cli/common/output.cc \
  src/cli/stat/prometheus.cc \
  src/cli/report/command.cc \
  src/cli/stat/screen.cc \
  src/cli/stat/snapshot.cc \
  src/cli/stat/command.cc \
  src/cli/stat/report.cc \
  src/cli/why/command.cc \
  src/fabric/survey/host_limits.cc \
  src/fabric/survey/host_survey.cc \
  src/fabric/netlink/links.cc \
  src/fabric/netlink/neighbours.cc \
  src/fabric/survey/nic_counters.cc \
  src/fabric/survey/switch_port.cc \
  src/report/findings.cc \
  src/report/job.cc \
  src/report/phrases.cc \
  src/report/reading.cc

# The roceway command.
bin_PROGRAMS += src/cli/roceway
src_cli_roceway_CPPFLAGS = $(AM_CPPFLAGS) -DROCEWAY_BINDIR='"$(bindir)"' -DROCEWAY_LIBDIR='"$(libdir)"'
src_cli_roceway_LDFLAGS = -Wl,--as-needed
src_cli_roceway_LDADD = $(OPERATOR_LIBS)
src_cli_roceway_SOURCES = \
  src/cli/arguments.cc \
  src/cli/run/assignments.cc \
  src/cli/compare/command.cc \
  src/cli/info/gpu_report.cc \
  src/cli/info/info.cc \
  src/cli/common/installation.cc \
  src/cli/run/launch.cc \
  src/cli/run/launcher_options.cc \
  src/cli/main.cc \
  src/cli/run/mismatch.cc \
  src/cli/run/scripts.cc \
  src/cli/run/slurm_export.cc \
  src/cli/compare/timed_run.cc
