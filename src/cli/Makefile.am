# What only the command and its tests need. No rank links it, or its libraries.
noinst_LTLIBRARIES += src/liboperator.la
src_liboperator_la_CPPFLAGS = $(AM_CPPFLAGS) $(PMIX_CFLAGS) $(MNL_CFLAGS) $(MICROHTTPD_CFLAGS)
OPERATOR_LIBS = src/liboperator.la src/libstack.la $(PMIX_LIBS) $(MNL_LIBS) $(MICROHTTPD_LIBS)
src_liboperator_la_SOURCES = \
  src/check/check.cc \
  src/check/findings.cc \
  src/check/host_findings.cc \
  src/check/measure.cc \
  src/check/message_sink.cc \
  src/check/probe.cc \
  src/check/probe_socket.cc \
  src/check/prober.cc \
  src/check/results.cc \
  src/check/schedule.cc \
  src/check/station.cc \
  src/check/sweeper.cc \
  src/check/symptoms.cc \
  src/check/team.cc \
  src/cli/check_command.cc \
  src/cli/check_page.cc \
  src/cli/check_report.cc \
  src/cli/comparison.cc \
  src/cli/environment.cc \
  src/cli/host_report.cc \
  src/cli/job_settings.cc \
  src/cli/helper_process.cc \
  src/cli/html.cc \
  src/cli/job_page.cc \
  src/cli/job_report.cc \
  src/cli/json.cc \
  src/cli/lldp.cc \
  src/cli/metrics_server.cc \
  src/cli/output.cc \
  src/cli/prometheus.cc \
  src/cli/report_command.cc \
  src/cli/screen.cc \
  src/cli/snapshot.cc \
  src/cli/stat_command.cc \
  src/cli/stat_report.cc \
  src/cli/why_command.cc \
  src/fabric/host_limits.cc \
  src/fabric/host_survey.cc \
  src/fabric/links.cc \
  src/fabric/neighbours.cc \
  src/fabric/nic_counters.cc \
  src/fabric/switch_port.cc \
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
  src/cli/assignments.cc \
  src/cli/compare_command.cc \
  src/cli/gpu_report.cc \
  src/cli/info.cc \
  src/cli/installation.cc \
  src/cli/launch.cc \
  src/cli/launcher_options.cc \
  src/cli/main.cc \
  src/cli/mismatch.cc \
  src/cli/scripts.cc \
  src/cli/slurm_export.cc \
  src/cli/timed_run.cc
