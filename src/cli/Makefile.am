# The roceway command.
bin_PROGRAMS += src/cli/roceway
src_cli_roceway_CPPFLAGS = $(AM_CPPFLAGS) -DROCEWAY_BINDIR='"$(bindir)"' -DROCEWAY_LIBDIR='"$(libdir)"'
src_cli_roceway_LDADD = src/libroceway.la
src_cli_roceway_SOURCES = \
  src/cli/arguments.cc \
  src/cli/environment.cc \
  src/cli/helper_process.cc \
  src/cli/info.cc \
  src/cli/installation.cc \
  src/cli/launch.cc \
  src/cli/launcher_options.cc \
  src/cli/main.cc \
  src/cli/mismatch.cc \
  src/cli/scripts.cc
