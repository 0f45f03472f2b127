#include "base/counters.h"

#include <array>

namespace roceway {
namespace {

using C = Counters;
constexpr CounterKind kTotal = CounterKind::kTotal;

constexpr auto kTable = std::to_array<CounterInfo>({
    {"sends_network", &C::sends_network, kTotal, "Messages sent over RoCE"},
    {"sends_shared_memory", &C::sends_shared_memory, kTotal,
     "Messages sent through shared memory, those to the rank itself included"},
    {"sends_eager", &C::sends_eager, kTotal, "Messages whose data went with their header"},
    {"sends_pipeline", &C::sends_pipeline, kTotal,
     "Messages whose data was sent in fragments once a receive had matched"},
    {"sends_read", &C::sends_read, kTotal,
     "Messages whose data the receiver read from the send buffer"},
    {"sends_batched", &C::sends_batched, kTotal,
     "Messages that were held back to share packets with others"},
    {"credit_stalls", &C::credit_stalls, kTotal,
     "Small messages that went as a rendezvous for lack of credit"},
    {"single_copy_refusals", &C::single_copy_refusals, kTotal,
     "Peers on this host whose memory the kernel did not let this rank read"},
    {"unexpected_messages", &C::unexpected_messages, CounterKind::kLevel,
     "Messages that wait for a receive"},
    {"unexpected_bytes", &C::unexpected_bytes, CounterKind::kLevel,
     "Memory that holds the payload of messages that wait for a receive"},
    {"unexpected_bytes_peak", &C::unexpected_bytes_peak, CounterKind::kPeak,
     "The highest value of unexpected_bytes so far"},
    {"windows", &C::windows, kTotal, "Windows made by osc/roceway"},
    {"rma_writes", &C::rma_writes, kTotal, "Puts that went as RDMA writes"},
    {"rma_reads", &C::rma_reads, kTotal, "Gets that went as RDMA reads"},
    {"rma_direct", &C::rma_direct, kTotal,
     "One-sided accesses within a host that needed no message"},
    {"rma_in_messages", &C::rma_in_messages, kTotal,
     "One-sided accesses that went in messages, which their target applied"},
    {"rma_batched", &C::rma_batched, kTotal,
     "One-sided accesses that were held back to share packets with others"},
    {"rma_signals", &C::rma_signals, kTotal,
     "Signals sent for the locks, epochs and attached memory of windows"},
    {"connections", &C::connections, kTotal, "Connections established"},
    {"peers_stopped", &C::peers_stopped, kTotal,
     "Times that a silent peer was found to be stopped, and was waited for"},
    {"nic_connections", &C::nic_connections, kTotal, "Connections established on a NIC"},
    {"nic_bytes_sent", &C::nic_bytes_sent, kTotal, "Bytes of sends and writes given to a NIC"},
    {"nic_bytes_received", &C::nic_bytes_received, kTotal,
     "Bytes that a NIC received in sends, or was told to read"},
    {"nic_events", &C::nic_events, kTotal, "Times that a NIC's port went down or up, or it failed"},
    {"registrations", &C::registrations, kTotal, "Buffers registered with a NIC"},
    {"registration_hits", &C::registration_hits, kTotal, "Buffers that were still registered"},
    {"registration_evictions", &C::registration_evictions, kTotal,
     "Registrations dropped to keep the cache within its bounds"},
    {"registration_failures", &C::registration_failures, kTotal,
     "Buffers that could not be registered"},
    {"packets_sent", &C::packets_sent, kTotal, "Packets that the engine sent"},
    {"packets_received", &C::packets_received, kTotal,
     "Packets that the engine received, dropped ones included"},
    {"bytes_sent", &C::bytes_sent, kTotal, "UDP payload bytes sent"},
    {"bytes_received", &C::bytes_received, kTotal, "UDP payload bytes received"},
    {"segmented_sends", &C::segmented_sends, kTotal,
     "Sends that handed the kernel several packets at once (UDP_SEGMENT)"},
    {"send_errors", &C::send_errors, kTotal, "Sends that the kernel refused"},
    {"retransmissions", &C::retransmissions, kTotal, "Request packets sent again"},
    {"timeouts", &C::timeouts, kTotal, "Times that an acknowledgement was overdue"},
    {"acks_sent", &C::acks_sent, kTotal, "Acknowledgements sent"},
    {"naks_sent", &C::naks_sent, kTotal, "NAKs sent for a missing packet or a refused request"},
    {"rnr_naks_sent", &C::rnr_naks_sent, kTotal, "NAKs sent for lack of a receive buffer"},
    {"packets_held", &C::packets_held, kTotal,
     "Packets that came behind a gap, and were kept until it was filled"},
    {"ecn_marks", &C::ecn_marks, kTotal, "Packets seen to have been marked by a switch with ECN"},
    {"cnps_sent", &C::cnps_sent, kTotal, "Congestion notification packets sent"},
    {"cnps_received", &C::cnps_received, kTotal, "Congestion notification packets received"},
    {"budget_stalls", &C::budget_stalls, kTotal,
     "Times that a sender had to ask for room in its receiver's socket buffer"},
    {"socket_overflows", &C::socket_overflows, kTotal,
     "Datagrams that the kernel dropped at this rank's socket"},
    {"dropped_malformed", &C::dropped_malformed, kTotal, "Packets dropped as not well formed"},
    {"dropped_icrc", &C::dropped_icrc, kTotal, "Packets dropped for a wrong ICRC"},
    {"dropped_stray", &C::dropped_stray, kTotal,
     "Packets dropped for an unknown queue pair, sender, key or token"},
    {"dropped_duplicate", &C::dropped_duplicate, kTotal, "Packets dropped as seen before"},
    {"dropped_out_of_order", &C::dropped_out_of_order, kTotal,
     "Packets dropped because an earlier one was missing"},
});
static_assert(kTable.size() * sizeof(Counter) + sizeof(RailTable) == sizeof(Counters),
              "every counter has a row");

}  // namespace

std::span<const CounterInfo> counter_table() noexcept { return kTable; }

}  // namespace roceway
