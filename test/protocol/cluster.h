// Whole workers, each on its own simulated host.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "protocol/worker.h"
#include "test/sim/support.h"

namespace roceway::protocol {

struct Mode {
  bool packed = false;
  bool synchronous = false;
  bool blocking = false;
};

// A request with its buffer. In packed mode, the buffer is an array of elements that are not split.
template <typename Base>
class Buffered final : public Base, private Packer {
 public:
  Buffered(sim::Data bytes, Mode mode) : data{std::move(bytes)} {
    Base::payload = {mode.packed ? nullptr : data.data(), data.size(),
                     mode.packed ? static_cast<Packer*>(this) : nullptr};
    Base::blocking = mode.blocking;
  }

  sim::Data data;

 private:
  static constexpr std::size_t kElement = 12;

  std::size_t pack(MutableBytes out) noexcept override {
    const Bytes rest = Bytes{data}.subspan(done_);
    const std::size_t count =
        out.size() >= rest.size() ? rest.size() : out.size() / kElement * kElement;
    copy_bytes(out.data(), rest.first(count));
    done_ += count;
    return count;
  }
  void unpack(Bytes in) noexcept override {
    ASSERT_LE(done_ + in.size(), data.size());
    copy_bytes(data.data() + done_, in);
    done_ += in.size();
  }

  std::size_t done_ = 0;
};

class Rank {
 public:
  Rank(sim::Host& own_host, Name name, std::size_t job_size);

  Buffered<Send>& send(Rank& to, std::int32_t tag, sim::Data data, Mode mode = {});
  // From any source if `from` is null.
  Buffered<Receive>& receive(Rank* from, std::int32_t tag, std::size_t room, Mode mode = {});
  Buffered<Receive>& receive(MessageId claimed, std::size_t room, Mode mode = {});
  [[nodiscard]] std::optional<Found> probe(Rank* from, std::int32_t tag, bool claim);
  // Drops what the test has kept of its finished requests, and of `peer`.
  void forget(const Rank& peer);
  // Whether every request has finished.
  [[nodiscard]] bool finished();
  [[nodiscard]] std::uint64_t count(Counter Counters::*counter) const {
    return (host.counters.*counter).value();
  }

  sim::Host& host;
  const std::int32_t number;  // The rank's source in an envelope. It is unique across jobs.
  bool computing = false;     // The program computes, so only the keeper runs.
  std::vector<std::string> fatal;
  std::deque<Buffered<Send>> sends;
  std::deque<Buffered<Receive>> receives;
  std::optional<Worker> worker;  // Empty once the process has ended.

 private:
  [[nodiscard]] Peer* peer(Rank* rank);

  std::map<const Rank*, Peer*> peers_;
  std::size_t sends_finished_ = 0;
  std::size_t receives_finished_ = 0;
};

class Cluster {
 public:
  // Makes one job, whose rank 0 is on the host h1.
  explicit Cluster(std::uint32_t size, const sim::NetworkOptions& options = {},
                   const Settings& settings = {});

  // Adds a job of one rank.
  Rank& add_job();
  Rank& operator[](std::size_t index) { return ranks.at(index); }
  [[nodiscard]] bool wait(const Request& request, Duration limit = 10s);
  [[nodiscard]] bool wait_all(Duration limit = 20s);
  // Has the two ranks connect, and leaves nothing in flight.
  void introduce(Rank& a, Rank& b);
  // Closes as MPI_Finalize does, and ends the process. Returns whether it drained.
  [[nodiscard]] bool finalize(Rank& rank, Duration limit = 10s);

  sim::Network net;
  std::deque<Rank> ranks;
};

}  // namespace roceway::protocol
