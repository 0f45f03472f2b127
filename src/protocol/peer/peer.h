// The state that a rank keeps for another rank, in a part for each class that deals with it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "base/containers/list.h"
#include "protocol/eager/granted_credit.h"
#include "protocol/peer/ifaces.h"
#include "protocol/peer/liveness.h"
#include "protocol/peer/output_state.h"
#include "protocol/peer/receive_state.h"
#include "protocol/peer/send_state.h"
#include "protocol/peer/worker_address.h"

namespace roceway::protocol {

namespace rma {
class PeerQueues;
}

// The tags of the lists that a peer can be on: the Outbox's, the ReadScheduler's and that of Peers.
struct Unsent;
struct Reading;
struct Awaited;

// The place of a peer's mailbox in a table of Mailboxes, if the peer has one.
class MailboxIndex {
 public:
  [[nodiscard]] bool is_assigned() const noexcept { return number_ != 0; }
  [[nodiscard]] std::size_t value() const noexcept { return std::size_t{number_} - 1; }
  void assign(std::size_t index) noexcept { number_ = static_cast<std::uint8_t>(index + 1); }
  // Returns the index that was assigned.
  [[nodiscard]] std::size_t release() noexcept {
    return std::size_t{std::exchange(number_, 0)} - 1;
  }

 private:
  std::uint8_t number_ = 0;  // One more than the index, or zero.
};

struct Peer : Link<Unsent>, Link<Reading>, Link<Awaited> {
  Peer(Name name, const std::string& host, bool same_host = false) noexcept
      : id{name, host}, same_host_{same_host} {}

  [[nodiscard]] bool failed() const noexcept { return liveness.failed(); }

  // Whether shared memory is to be tried when the endpoints are opened.
  [[nodiscard]] bool is_on_same_host() const noexcept { return same_host_; }
  void rule_out_same_host() noexcept { same_host_ = false; }

  // Peers opens the endpoints on first use, and closes those of a local peer that has departed.
  [[nodiscard]] const Endpoints& endpoints() const noexcept { return endpoints_; }
  void on_connected(Endpoints endpoints) noexcept { endpoints_ = std::move(endpoints); }
  void close_endpoints() noexcept {
    endpoints_.messages.reset();
    endpoints_.single_copy.reset();
  }
  // The kernel has refused a single copy, so none is tried again. Returns whether that is news.
  [[nodiscard]] bool on_single_copy_refused() noexcept {
    return !std::exchange(endpoints_.single_copy_refused, true);
  }

  // Null until the first one-sided record to or from the peer. The rma::Issuer owns the queues.
  [[nodiscard]] rma::PeerQueues* rma_queues() const noexcept { return rma_queues_; }
  void attach(rma::PeerQueues& queues) noexcept { rma_queues_ = &queues; }

  const struct {
    Name name;
    const std::string& host;
  } id;
  SendState sending;
  OutputState output;
  ReceiveState receiving;
  OpenPipelines pipelines;
  ArrivalCount arrivals;
  ReadState reading;
  GrantedCredit granted;
  Liveness liveness;
  MailboxIndex mailbox_in;   // The mailbox here that the peer writes.
  MailboxIndex mailbox_out;  // The mailbox at the peer that this rank writes.

 private:
  bool same_host_;
  Endpoints endpoints_;
  rma::PeerQueues* rma_queues_ = nullptr;
};

// A rank of a large job has a hundred thousand peers.
static_assert(sizeof(Peer) <= 264);

}  // namespace roceway::protocol
