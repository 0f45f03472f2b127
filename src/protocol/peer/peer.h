// The state that a rank keeps for another rank, grouped by the class that owns it.
#pragma once

#include <cstdint>
#include <string>

#include "base/containers/list.h"
#include "base/containers/ring.h"
#include "base/time.h"
#include "protocol/eager/credit.h"
#include "protocol/eager/send_credit.h"
#include "protocol/peer/ifaces.h"
#include "protocol/peer/liveness.h"
#include "protocol/peer/worker_address.h"
#include "protocol/records.h"
#include "protocol/request.h"

namespace roceway::protocol {

namespace rma {
class PeerQueues;
}

struct Reassembly;

// The tags of the lists that a peer can be on: the Outbox's, the ReadScheduler's and that of Peers.
struct Unsent;
struct Reading;
struct Awaited;

// Written by the Sender.
struct SendState {
  // The time of the last nonblocking send, and the number of the poll before it.
  Instant burst_time{};
  std::uint32_t burst_poll = ~0U;
  std::uint32_t next_serial = 0;  // Numbers the program's messages.
  // Its tail padding holds `has_pending`.
  [[no_unique_address]] SendCredit credit;
  bool has_pending = false;  // A send waits for credit, and all later ones wait behind it.
};

// Written by the Outbox, which packs controls, one-sided records, headers and pipelined sends in
// that order.
struct OutputState {
  [[nodiscard]] bool empty() const noexcept {
    return headers.empty() && controls == nullptr && pipelined.empty() && !has_rma;
  }

  Ring<record::Control>* controls = nullptr;  // Lent by the outbox while there are any.
  List<Request> headers;    // Sends whose header, or an eager fragment, is still to be packed.
  List<Request> pipelined;  // Sends that have their CTS, and fragments still to be packed.
  List<Request> leaving;    // Sends packed into active messages that the transport has not sent.
  std::uint32_t header_bytes =
      0;  // The packed size of `headers`. It steers batching, and may wrap.
  std::uint16_t messages_sent = 0;  // Active messages. The count wraps.
  bool greeted = false;             // The hello record has been packed.
  bool has_rma = false;             // The peer's one-sided queues have something to pack.
};

// Written by the Receiver, but for the two counts that name another owner.
struct ReceiveState {
  Reassembly* reassembly = nullptr;     // The eager message whose fragments have not all come.
  std::uint32_t unexpected = 0;         // Messages that wait for a receive.
  std::uint32_t next_serial = 0;        // Follows the sender's SendState::next_serial.
  std::uint32_t pipelines_open = 0;     // The PipelineScheduler's count of unfinished CTSs.
  std::uint16_t messages_received = 0;  // The Inbox's count of active messages. It wraps.
};

// Written by the ReadScheduler.
struct ReadState {
  enum class Pace : std::uint8_t {
    kQuiet,    // No read has started or ended since the last sweep.
    kMoving,   // A read has started or ended since the last sweep.
    kStalled,  // A sweep found the open reads quiet. None starts until one of them ends.
  };

  List<Request> receives;             // Those with chunks that are not yet asked for.
  std::uint32_t bytes_in_flight = 0;  // As counted against the budget.
  Pace pace = Pace::kQuiet;
};

// Written by Mailboxes. Mailboxes are numbered from 1, and 0 means none.
struct MailboxNumbers {
  std::uint8_t in = 0;
  std::uint8_t out = 0;
};

struct Peer : Link<Unsent>, Link<Reading>, Link<Awaited> {
  Peer(Name name, const std::string& host) noexcept : id{name, host} {}

  [[nodiscard]] bool failed() const noexcept { return liveness.failed(); }

  const struct {
    Name name;
    const std::string& host;
  } id;
  Endpoints endpoints;  // Opened by Peers on first use.
  SendState sending;
  OutputState output;
  ReceiveState receiving;
  ReadState reading;
  rma::PeerQueues* rma_queues = nullptr;  // From the first one-sided record to or from the peer.
  GrantedCredit granted;
  Liveness liveness;
  MailboxNumbers mailbox;
  bool same_host = false;  // Whether shared memory is to be tried. Written by Peers.
};

// A rank of a large job has a hundred thousand of them.
static_assert(sizeof(Peer) <= 264);

}  // namespace roceway::protocol
