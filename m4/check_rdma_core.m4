AC_DEFUN([ROCEWAY_CHECK_RDMA_CORE], [
  ROCEWAY_PACKAGE([VERBS], [libibverbs], [rdma-core], [libibverbs-dev])
])
