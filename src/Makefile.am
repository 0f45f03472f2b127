# What the command needs too.
noinst_LTLIBRARIES += src/libroceway.la
src_libroceway_la_SOURCES = \
  src/base/os/background_thread.cc \
  src/base/os/bound_socket.cc \
  src/base/os/bound_socket.h \
  src/base/bytes.h \
  src/base/counters/counters.cc \
  src/base/counters/counters.h \
  src/base/os/descriptor.h \
  src/base/error.h \
  src/base/ip_address.cc \
  src/base/ip_address.h \
  src/progress/idle_watch.cc \
  src/progress/idle_watch.h \
  src/progress/keeper.cc \
  src/progress/keeper.h \
  src/base/containers/list.h \
  src/progress/lock.cc \
  src/progress/lock.h \
  src/base/log.cc \
  src/base/log.h \
  src/base/settings/near_misses.cc \
  src/base/owned.h \
  src/base/settings/parameter_files.cc \
  src/base/pending_warnings.cc \
  src/base/pending_warnings.h \
  src/base/containers/pool.h \
  src/base/settings/rail_list.cc \
  src/base/random.cc \
  src/base/random.h \
  src/base/returning.h \
  src/base/containers/ring.h \
  src/base/containers/scattered.h \
  src/base/settings/setting_sources.cc \
  src/base/settings/setting_values.cc \
  src/base/settings/setting_values.h \
  src/base/settings/settings.cc \
  src/base/settings/settings.h \
  src/base/os/spare_descriptor.h \
  src/base/os/streaming_copy.h \
  src/base/time.h

# The rest of the stack, which the components and the tests each link in.
noinst_LTLIBRARIES += src/libstack.la
src_libstack_la_CPPFLAGS = $(AM_CPPFLAGS) $(UCX_CFLAGS) $(ISAL_CFLAGS) $(HWLOC_CFLAGS) $(VERBS_CFLAGS) \
  $(MNL_CFLAGS)
src_libstack_la_LIBADD = src/libroceway.la $(UCX_LIBS) $(ISAL_LIBS) $(HWLOC_LIBS) $(VERBS_LIBS) \
  $(MNL_LIBS)
src_libstack_la_SOURCES = \
  src/device/device.h \
  src/device/memory/locked_memory.cc \
  src/device/memory/locked_memory.h \
  src/device/memory/mappings.cc \
  src/device/memory/mappings.h \
  src/device/memory/memory.h \
  src/device/memory/memory_monitor.h \
  src/device/nic.h \
  src/device/memory/registration_cache.cc \
  src/device/memory/registration_cache.h \
  src/device/memory/unmap_log.h \
  src/device/memory/userfault_monitor.cc \
  src/device/memory/userfault_monitor.h \
  src/device/verbs/address_handles.cc \
  src/device/verbs/address_handles.h \
  src/device/verbs/credit.h \
  src/device/verbs/device.cc \
  src/device/verbs/device.h \
  src/device/verbs/fork.cc \
  src/device/verbs/gid_table.cc \
  src/device/verbs/gid_table.h \
  src/device/verbs/handles.h \
  src/device/verbs/nic.cc \
  src/device/verbs/nic.h \
  src/device/verbs/queue_pair.cc \
  src/device/verbs/queue_pair.h \
  src/device/verbs/rc_queue_pair.cc \
  src/device/verbs/rc_queue_pair.h \
  src/device/verbs/receives.cc \
  src/device/verbs/receives.h \
  src/device/verbs/source_number.h \
  src/device/verbs/survey.cc \
  src/device/verbs/thread_domain.h \
  src/device/verbs/ud_queue_pair.cc \
  src/device/verbs/ud_queue_pair.h \
  src/device/work.h \
  src/fabric/host.h \
  src/fabric/netlink/link_monitor.cc \
  src/fabric/netlink/link_monitor.h \
  src/fabric/netlink/dcb.cc \
  src/fabric/netlink/netlink.cc \
  src/fabric/nic/traffic_class.cc \
  src/fabric/netlink/netlink.h \
  src/fabric/nic/nic_choice.cc \
  src/fabric/nic/nic_choice.h \
  src/fabric/nic/nic_distance.cc \
  src/fabric/nic/nic_distance.h \
  src/fabric/nic/open_nics.cc \
  src/fabric/nic/open_nics.h \
  src/fabric/rail.cc \
  src/fabric/rail.h \
  src/fabric/netlink/routing_table.cc \
  src/fabric/netlink/routing_table.h \
  src/fabric/liveness/prober.h \
  src/fabric/shortlist.cc \
  src/fabric/shortlist.h \
  src/fabric/system_host.cc \
  src/fabric/system_host.h \
  src/fabric/liveness/tcp_prober.cc \
  src/fabric/liveness/tcp_prober.h \
  src/fabric/netlink/tcp_table.cc \
  src/fabric/netlink/tcp_table.h \
  src/protocol/peer/worker_address.cc \
  src/protocol/peer/worker_address.h \
  src/protocol/eager/credit.h \
  src/protocol/eager/creditor.cc \
  src/protocol/eager/creditor.h \
  src/protocol/eager/read_ahead.cc \
  src/protocol/eager/read_ahead.h \
  src/protocol/peer/iface.cc \
  src/protocol/peer/iface.h \
  src/protocol/peer/ifaces.cc \
  src/protocol/peer/ifaces.h \
  src/protocol/inbox.cc \
  src/protocol/inbox.h \
  src/protocol/ledger.h \
  src/protocol/match/chain.h \
  src/protocol/match/envelope.h \
  src/protocol/match/keyed_queues.h \
  src/protocol/match/posted_receives.h \
  src/protocol/match/unexpected_messages.h \
  src/protocol/open_sends.cc \
  src/protocol/open_sends.h \
  src/protocol/outbox.cc \
  src/protocol/outbox.h \
  src/protocol/peer/peer.h \
  src/protocol/peer/peers.cc \
  src/protocol/peer/peers.h \
  src/protocol/receiver.cc \
  src/protocol/receiver.h \
  src/protocol/records.h \
  src/protocol/rendezvous/read_scheduler.cc \
  src/protocol/rendezvous/read_scheduler.h \
  src/protocol/rendezvous/streams.cc \
  src/protocol/rendezvous/streams.h \
  src/protocol/request.h \
  src/protocol/sender.cc \
  src/protocol/sender.h \
  src/protocol/shm/local_process.cc \
  src/protocol/shm/local_process.h \
  src/protocol/shm/local_socket.cc \
  src/protocol/shm/local_socket.h \
  src/protocol/shm/mailboxes.cc \
  src/protocol/shm/mailboxes.h \
  src/protocol/shm/message_ring.h \
  src/protocol/shm/ring_iface.cc \
  src/protocol/shm/ring_iface.h \
  src/protocol/shm/segment.cc \
  src/protocol/shm/segment.h \
  src/protocol/peer/ucx_errors.cc \
  src/protocol/peer/ucx_errors.h \
  src/protocol/worker.cc \
  src/protocol/worker.h \
  src/uct/abi.cc \
  src/uct/abi.h \
  src/uct/component.cc \
  src/uct/component.h \
  src/uct/endpoint.cc \
  src/uct/endpoint.h \
  src/uct/endpoint_calls.cc \
  src/uct/event_descriptor.cc \
  src/uct/event_descriptor.h \
  src/uct/interface.cc \
  src/uct/interface.h \
  src/uct/layout.h \
  src/uct/layout_check.cc \
  src/uct/layout_check.h \
  src/uct/memory_domain.cc \
  src/uct/memory_domain.h \
  src/uct/remote_key.h
include src/engine.am
include src/endpoint/Makefile.am

# A component is never unloaded: UCX keeps pointers into it, and the keeper may outlive its user.
COMPONENT_LDFLAGS = -pthread -Wl,-z,nodelete -Wl,--as-needed $(NO_UNDEFINED_LDFLAGS) \
  -Wl,--version-script=$(top_srcdir)/src/exports.map -Wl,-Bsymbolic

# The transport for stock UCX programs.
lib_LTLIBRARIES += src/libuct_roceway.la
src_libuct_roceway_la_CPPFLAGS = $(src_libstack_la_CPPFLAGS)
src_libuct_roceway_la_LDFLAGS = $(COMPONENT_LDFLAGS)
src_libuct_roceway_la_LIBADD = src/libstack.la
src_libuct_roceway_la_SOURCES = src/uct/plugin.cc
