src_liboperator_la_SOURCES += \
  src/cli/check/command.cc \
  src/cli/check/page.cc \
  src/cli/check/report.cc \
  src/cli/common/environment.cc \
  src/cli/common/helper_process.cc \
  src/cli/common/html.cc \
  src/cli/common/job_settings.cc \
  src/cli/common/json.cc \
  src/cli/common/lists.cc \
  src/cli/common/lldp.cc \
  src/cli/common/output.cc \
  src/cli/compare/comparison.cc \
  src/cli/info/host_json.cc \
  src/cli/info/host_report.cc \
  src/cli/info/host_text.cc \
  src/cli/report/command.cc \
  src/cli/report/job_page.cc \
  src/cli/report/job_report.cc \
  src/cli/stat/command.cc \
  src/cli/stat/interval.cc \
  src/cli/stat/metrics_server.cc \
  src/cli/stat/prometheus.cc \
  src/cli/stat/report.cc \
  src/cli/stat/report_json.cc \
  src/cli/stat/screen.cc \
  src/cli/stat/snapshot.cc \
  src/cli/why/command.cc

bin_PROGRAMS += src/cli/roceway
src_cli_roceway_CPPFLAGS = $(AM_CPPFLAGS) -DROCEWAY_BINDIR='"$(bindir)"' -DROCEWAY_LIBDIR='"$(libdir)"'
src_cli_roceway_LDFLAGS = -Wl,--as-needed
src_cli_roceway_LDADD = $(OPERATOR_LIBS)
src_cli_roceway_SOURCES = \
  src/cli/arguments.cc \
  src/cli/main.cc \
  src/cli/common/installation.cc \
  src/cli/compare/command.cc \
  src/cli/compare/sides.cc \
  src/cli/compare/timed_run.cc \
  src/cli/info/gpu_report.cc \
  src/cli/info/info.cc \
  src/cli/info/reference.cc \
  src/cli/run/assignments.cc \
  src/cli/run/export_lists.cc \
  src/cli/run/launch.cc \
  src/cli/run/launcher_options.cc \
  src/cli/run/mismatch.cc \
  src/cli/run/scripts.cc

# The command's own code is on no fast path, and optimizing it would take longer than the stack does.
# The exceptions are the loops that `roceway check` times.
TIMED_OBJECTS = src/check/%-measure.lo src/check/%-endpoint.lo
$(filter-out $(TIMED_OBJECTS),$(src_liboperator_la_OBJECTS)) $(src_cli_roceway_OBJECTS): \
  private override CXXFLAGS += -Og -fno-lto
