src_libstack_la_SOURCES += \
  src/netlink/dcb.cc \
  src/netlink/link_monitor.cc \
  src/netlink/links.cc \
  src/netlink/query.cc \
  src/netlink/routing_table.cc

src_liboperator_la_SOURCES += src/netlink/neighbours.cc
