dnl The compilers, and the flags that every file is built with.

AC_DEFUN([ROCEWAY_COMPILERS], [
  AC_REQUIRE([ROCEWAY_DEFAULT_OPTIMIZATION])
  AC_REQUIRE([AC_PROG_CC])
  AC_REQUIRE([AC_PROG_CXX])
  AC_REQUIRE([AM_PROG_AR])
  CXX="$CXX -std=c++20"
  AC_LANG_PUSH([C++])
  AC_MSG_CHECKING([whether $CXX compiles C++20])
  AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <span>]], [[std::span<int> none;]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     ROCEWAY_MISSING([A C++20 compiler], [g++])])
  AC_LANG_POP([C++])
])

dnl Runs before AC_PROG_CC, which would fill in a default of its own.
AC_DEFUN([ROCEWAY_DEFAULT_OPTIMIZATION], [
  AC_ARG_ENABLE([sanitizer],
    [AS_HELP_STRING([--enable-sanitizer=address|thread],
      [build everything with AddressSanitizer and UBSan, or with ThreadSanitizer])],
    [], [enable_sanitizer=no])
  AS_CASE([$enable_sanitizer],
    dnl A message passes through five layers, and the calls between them are a tenth of its cost.
    dnl -g1 gives backtraces their lines. Full debugging information would add half to the time.
    [no], [roceway_optimization="-O2 -g1 -flto=auto"],
    [address|thread], [roceway_optimization="-Og -g1"],
    [AC_MSG_ERROR([--enable-sanitizer=$enable_sanitizer: allowed: address, thread])])
  : ${CFLAGS=$roceway_optimization}
  : ${CXXFLAGS=$roceway_optimization}
  : ${AR_FLAGS=cr}
  AC_SUBST([ARFLAGS], [cr])
])

AC_DEFUN([ROCEWAY_WARNINGS], [
  AC_ARG_ENABLE([werror],
    [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
  WARNING_FLAGS="-Wall -Wextra"
  AS_IF([test "x$enable_werror" = xyes], [WARNING_FLAGS="$WARNING_FLAGS -Werror"])
  AC_SUBST([WARNING_FLAGS])
])

dnl Adds a flag to TUNING_FLAGS if the compiler takes it without a warning.
AC_DEFUN([ROCEWAY_TUNING_FLAG], [
  roceway_flags_before=$CXXFLAGS
  CXXFLAGS="$CXXFLAGS -Werror $1"
  AC_COMPILE_IFELSE([AC_LANG_PROGRAM()], [TUNING_FLAGS="$TUNING_FLAGS $1"])
  CXXFLAGS=$roceway_flags_before
])

AC_DEFUN([ROCEWAY_TUNING], [
  AC_LANG_PUSH([C++])
  AC_SUBST([TUNING_FLAGS], [""])
  dnl On x86, GCC clears a structure of a hundred bytes with `rep stos`, which takes longer to start
  dnl than plain stores take to finish. Every packet and request is such a structure.
  ROCEWAY_TUNING_FLAG([-mstringop-strategy=libcall])
  dnl At link time a whole component is one unit, and GCC stops inlining once that has grown by 40%.
  dnl Which calls of the fast path are left then changes with every edit elsewhere.
  ROCEWAY_TUNING_FLAG([--param=inline-unit-growth=100])
  dnl Open MPI's free lists swap 16 bytes at once. All files get the flag, as GCC refuses a
  dnl precompiled header that was made without it.
  AS_CASE([$host_cpu], [x86_64], [TUNING_FLAGS="$TUNING_FLAGS -mcx16"])
  AC_LANG_POP([C++])
])

dnl The flags go into CFLAGS and CXXFLAGS, which no target can override and every link sees.
AC_DEFUN([ROCEWAY_SANITIZER], [
  AS_CASE([$enable_sanitizer],
    dnl GCC 12's check of a bool reads a volatile one only once, and Open MPI's waits spin on one.
    dnl UBSan's checks of each pointer's use would add a third to the build. AddressSanitizer finds most
    dnl of those faults, and the fuzzers check null and alignment in the parsers.
    [address], [roceway_sanitize="-fsanitize=address,undefined -fno-sanitize-recover=all"
      roceway_sanitize="$roceway_sanitize -fno-sanitize=bool,null,alignment,vptr,object-size"],
    [thread], [roceway_sanitize="-fsanitize=thread -Wno-tsan"],
    [roceway_sanitize=])
  dnl A sanitizer's runtime is the program's to bring. -Wno-tsan is for the fences in Open MPI's headers.
  AC_SUBST([NO_UNDEFINED_LDFLAGS], [-Wl,--no-undefined])
  AS_IF([test -n "$roceway_sanitize"], [
    NO_UNDEFINED_LDFLAGS=
    CFLAGS="$CFLAGS $roceway_sanitize -fno-omit-frame-pointer"
    CXXFLAGS="$CXXFLAGS $roceway_sanitize -fno-omit-frame-pointer"
  ])
])
