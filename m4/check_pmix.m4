AC_DEFUN([ROCEWAY_CHECK_PMIX], [
  ROCEWAY_PACKAGE([PMIX], [pmix], [PMIx], [libpmix-dev])
])
