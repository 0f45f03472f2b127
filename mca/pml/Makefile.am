mca_mca_pml_roceway_la_SOURCES += \
  mca/pml/component.cc \
  mca/pml/progress.cc \
  mca/pml/receive.cc \
  mca/pml/send.cc \
  mca/pml/thread_order.cc \
  mca/pml/wait_hooks.cc \
  mca/pml/waiters.cc
