// What lies under a connection: finding a path to the peer, the handshake, and watching over it.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "endpoint/routes.h"
#include "endpoint/shared.h"
#include "endpoint/watch.h"

namespace roceway::endpoint {

// The side that starts pings the candidate routes with full-size packets, and requests a connection
// on the first that answers. If both sides request at once, the one with the lower token prevails.
class Session : public Link<Watched>, public Link<Handshaking>, public Link<Failed> {
 public:
  static constexpr std::uint32_t kSendDepth = 256;

  Session(Shared& shared, Address peer) noexcept : shared_{shared}, peer_{std::move(peer)} {}
  virtual ~Session() = default;

  [[nodiscard]] const Address& peer() const noexcept { return peer_; }
  [[nodiscard]] bool ready() const noexcept { return state_ == State::kReady; }
  [[nodiscard]] bool failed() const noexcept { return state_ == State::kFailed; }
  [[nodiscard]] Fault fault() const noexcept { return fault_; }
  // A sentence that names both hosts, the interface, the likely cause and the remedy.
  [[nodiscard]] const std::string& failure() const noexcept { return failure_; }

  // Something is expected of the peer, so it fails unless it is heard from or found to be stopped.
  // While there are operations, that goes without saying.
  void check() noexcept;

  // For the transport.
  void start();
  void on_control(const ControlMessage& message, const device::Path& path) noexcept;
  // Repeats what is unanswered, if that is due.
  void on_handshake_timer(Instant now) noexcept;
  void on_tick(Duration elapsed) noexcept;
  [[gnu::cold]] void fail(Fault fault, std::string_view detail = {}) noexcept;

 protected:
  [[nodiscard]] Shared& shared() const noexcept { return shared_; }
  // Once ready: where operations are posted, and which entries of our keys and the peer's go with
  // it.
  [[nodiscard]] device::RcQueuePair& queue_pair() const noexcept { return *queue_pair_; }
  [[nodiscard]] std::size_t rail() const noexcept { return rail_; }
  [[nodiscard]] std::size_t peer_rail() const noexcept { return peer_rail_; }
  void keep_watch() noexcept { shared_.watched.enlist(*this); }
  void note_progress() noexcept { progressed_ = true; }
  void note_message() noexcept { heard_ = true; }

 private:
  enum class State : std::uint8_t { kNew, kProbing, kRequesting, kAccepting, kReady, kFailed };

  virtual void on_ready() noexcept = 0;
  [[nodiscard]] virtual bool has_work() const noexcept = 0;

  void send(const Route& route, ControlMessage::Kind kind, std::uint32_t mtu = 0) noexcept;
  void enter(State state) noexcept;
  void on_pong(const ControlMessage& pong, const device::Path& path) noexcept;
  void on_request(const ControlMessage& request, const device::Path& path) noexcept;
  void on_accept(const ControlMessage& accept) noexcept;
  // These go on with `route` alone, and return false if the session has failed over it.
  [[nodiscard]] bool create_queue_pair(Route route) noexcept;
  [[nodiscard]] bool connect_queue_pair(const ControlMessage& from_peer) noexcept;
  void establish() noexcept;
  [[nodiscard]] fabric::Presence poll_inquiries() noexcept;
  [[nodiscard]] std::string describe_routes() const;
  [[nodiscard]] std::string explain(Fault fault, std::string_view detail) const;

  Shared& shared_;
  Address peer_;
  State state_ = State::kNew;
  std::vector<Route> routes_;  // The candidates, and from the first answer on that one alone.
  std::unique_ptr<device::RcQueuePair> queue_pair_;
  std::uint8_t rail_ = kEngineRail;
  std::uint8_t peer_rail_ = kEngineRail;
  Instant next_attempt_{};
  unsigned attempts_ = 0;

  Watch watch_;
  std::vector<std::unique_ptr<fabric::Inquiry>> inquiries_;
  bool progressed_ = false;  // Since the last tick, work has ended or a full-size pong has come.
  bool heard_ = false;       // Since the last check(), anything has come.
  bool checking_ = false;
  Fault fault_ = Fault::kNone;
  std::string failure_;
};

}  // namespace roceway::endpoint
