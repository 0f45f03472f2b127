src_libstack_la_SOURCES += \
  src/fabric/ethtool.cc \
  src/fabric/rail.cc \
  src/fabric/rail_selection.cc \
  src/fabric/shortlist.cc \
  src/fabric/system_host.cc \
  src/fabric/tcp_table.cc \
  src/fabric/liveness/tcp_prober.cc \
  src/fabric/nic/nic_choice.cc \
  src/fabric/nic/nic_distance.cc \
  src/fabric/nic/open_nics.cc \
  src/fabric/nic/traffic_class.cc

src_liboperator_la_SOURCES += \
  src/fabric/survey/host_limits.cc \
  src/fabric/survey/host_survey.cc \
  src/fabric/survey/nic_counters.cc \
  src/fabric/survey/switch_port.cc
