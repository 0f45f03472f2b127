// All that a rank keeps about another one that it deals with.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/containers/list.h"
#include "base/containers/ring.h"
#include "base/time.h"
#include "protocol/eager/credit.h"
#include "protocol/peer/ifaces.h"
#include "protocol/peer/worker_address.h"
#include "protocol/records.h"
#include "protocol/request.h"

namespace roceway::protocol {

namespace rma {
class PeerQueues;
}

struct Reassembly;
struct Unsent;
struct Reading;
struct Awaited;

// A large job has many, so it is kept small.
struct Peer : Link<Unsent>, Link<Reading>, Link<Awaited> {
  Peer(Name name, const std::string& host) noexcept : card{name, host} {}

  struct {
    Name name;
    const std::string& host;
  } card;
  std::unique_ptr<WorkerAddress> addresses;  // Until the channel is opened, on first use.
  Endpoints endpoints;
  std::unique_ptr<std::string> failure;  // Why nothing more can be sent, if so.

  // What waits to go out, in this order.
  Ring<record::Control>* controls = nullptr;  // Lent by the outbox while there are any.
  rma::PeerQueues* queues = nullptr;          // From its first one-sided record.
  List<Request> headers;
  List<Request> pipelined;
  List<Request> leaving;  // Packed, into messages that the transport has not yet sent.

  Reassembly* reassembly = nullptr;  // Its message whose parts have not all come.
  std::uint32_t credit = 0;          // Ours, with the peer.
  Account account;                   // The peer's, with us.
  std::uint32_t unexpected = 0;
  std::uint32_t header_bytes = 0;  // Of `headers`, packed. It only steers batching, and may wrap.

  // The program's messages, counted for their serial numbers.
  std::uint32_t headers_sent = 0;
  std::uint32_t headers_received = 0;
  // Active messages, for the order of what goes through mailboxes.
  std::uint16_t messages_sent = 0;
  std::uint16_t messages_received = 0;

  // The last nonblocking send.
  std::uint32_t burst_poll = ~0U;
  Instant burst_time{};

  List<Request> reads;           // Receives with parts that are not yet asked for.
  std::uint32_t read_bytes = 0;  // In flight, and counted against the budget.
  std::uint32_t pipelines_open = 0;

  // Sends and receives that will not finish without the peer. One-sided accesses count as receives.
  std::uint32_t open_sends = 0;
  std::uint32_t open_receives = 0;

  // Mailboxes are counted from 1.
  std::uint8_t mailbox_in = 0;
  std::uint8_t mailbox_out = 0;

  bool same_host : 1 = false;
  bool greeted : 1 = false;
  bool said_goodbye : 1 = false;
  bool monitored : 1 = false;
  bool rma_has_output : 1 = false;
  bool probed : 1 = false;      // A probe or a window has waited for it since its last check.
  bool read_moved : 1 = false;  // Since the last sweep.
  bool read_stalled : 1 = false;
  bool unreadable : 1 = false;  // The kernel does not let us read its memory.
  // Of our credit with the peer.
  bool holds : 1 = false;      // It has sends in Ledger::held.
  bool requested : 1 = false;  // The answer is awaited, and counts as an open send.
  bool spent : 1 = false;      // A held send has gone since the request.
  bool refused : 1 = false;    // Until more comes, sends that lack it do not wait for it.
  // Of the peer's with us.
  bool borrows : 1 = false;
  bool recalled : 1 = false;  // The answer is awaited.
  bool asks : 1 = false;      // Our answer is awaited.
  bool among_askers : 1 = false;

  [[nodiscard]] bool failed() const noexcept { return failure != nullptr; }
  [[nodiscard]] bool has_output() const noexcept {
    return !headers.empty() || controls != nullptr || !pipelined.empty() || rma_has_output;
  }
};

}  // namespace roceway::protocol
