dnl GTEST_LIBS brings GoogleMock and a main().
AC_DEFUN([ROCEWAY_CHECK_GOOGLETEST], [
  PKG_CHECK_EXISTS([gtest], [], [ROCEWAY_MISSING([GoogleTest], [libgtest-dev])])
  ROCEWAY_PACKAGE([GTEST], [gmock_main], [GoogleMock], [libgmock-dev])
])
