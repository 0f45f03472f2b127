// The ranks that run a case together, and short forms of the calls that most cases make.
#pragma once

#include <mpi.h>

#include <array>
#include <string>
#include <vector>

#include "test/mpi/harness/buffer.h"

namespace roceway::mpi_test {

constexpr int kKiB = 1024;
constexpr int kMiB = 1024 * kKiB;

// With default settings: the largest message that is eager.
constexpr int kEagerLimit = 64 * kKiB;
constexpr int kEngineEagerLimit = 128 * kKiB;  // Between hosts, from a rank with no NIC.
// The most that one active message holds.
constexpr int kLocalWhole = 8 * kKiB;
constexpr int kNetworkWhole = 32 * kKiB;

constexpr int kSmall = 100;
constexpr int kMedium = 20'011;  // Several packets between hosts, or fragments within one.
constexpr int kLarge = 300'007;
inline constexpr std::array kSizes{0, kSmall, kMedium, kLarge};

using Requests = std::vector<MPI_Request>;
using StartSend = int (*)(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);

// A rank's view of a communicator. Messages go to and come from `peer`.
struct Group {
  explicit Group(MPI_Comm borrowed);

  [[nodiscard]] Group with(int other) const;
  [[nodiscard]] Group next() const { return with((rank + 1) % size); }
  [[nodiscard]] Group previous() const { return with((rank + size - 1) % size); }

  void send(const Buffer& buffer, int tag = 0) const;
  [[nodiscard]] MPI_Request isend(const Buffer& buffer, int tag = 0,
                                  StartSend start = MPI_Isend) const;
  [[nodiscard]] MPI_Request irecv(Buffer& buffer, int tag = 0) const;

  // Sends `bytes` bytes of `seed`.
  void give(int bytes, int seed, int tag = 0) const;
  // Receives what give() sent, into a buffer with room to spare, and checks it.
  MPI_Status take(int bytes, int seed, int tag = 0, Place place = Place{}) const;
  // Both ranks give and take at once.
  void exchange(int bytes, int seed, int tag = 0, Place place = Place{}) const;

  // A signal is an empty message with a tag of its own. Once it has arrived, so have the peer's
  // earlier messages.
  void signal() const;
  void await_signal() const;
  void barrier() const { MPI_Barrier(comm); }

  // Both ranks must call peer_host() or peer_is_local() together.
  [[nodiscard]] std::string peer_host() const;
  [[nodiscard]] bool peer_is_local() const;

  MPI_Comm comm;
  int rank = 0;
  int size = 0;
  int peer = 0;  // The other of a pair, unless chosen through with().
};

std::string host_name();

MPI_Status wait(MPI_Request& request);
void wait_all(Requests& requests);
// Like wait_all(), but leaves the core to other jobs between looks.
void wait_all_idly(Requests& requests);
// Whether `request` is still incomplete after some time of polling.
bool stays_pending(MPI_Request request);

// Makes no MPI call, like a rank that computes.
void sleep_seconds(double seconds);

// Room for MPI_Bsend. The destructor detaches it, which waits for its messages, and overwrites it.
class AttachedBuffer {
 public:
  explicit AttachedBuffer(int size);
  ~AttachedBuffer();
  AttachedBuffer(const AttachedBuffer&) = delete;
  AttachedBuffer& operator=(const AttachedBuffer&) = delete;

 private:
  Buffer memory_;
};

// Makes errors on a communicator return their code while it lives.
class ErrorsReturn {
 public:
  explicit ErrorsReturn(MPI_Comm comm);
  ~ErrorsReturn();
  ErrorsReturn(const ErrorsReturn&) = delete;
  ErrorsReturn& operator=(const ErrorsReturn&) = delete;

 private:
  MPI_Comm comm_;
};

int error_class(int code);

}  // namespace roceway::mpi_test
