dnl GTEST_LIBS brings GoogleMock and a main().
AC_DEFUN([ROCEWAY_CHECK_GOOGLETEST], [
  ROCEWAY_TEST_PACKAGE([GTEST], [gmock_main], [GoogleMock], [libgmock-dev])
])
