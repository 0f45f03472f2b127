#include "test/mpi/harness/group.h"

#include <cerrno>
#include <ctime>

namespace roceway::mpi_test {
namespace {

constexpr int kSignalTag = 32'767;

}  // namespace

Group::Group(MPI_Comm borrowed) : comm{borrowed} {
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  peer = rank ^ 1;
}

Group Group::with(int other) const {
  Group group = *this;
  group.peer = other;
  return group;
}

void Group::send(const Buffer& buffer, int tag) const {
  MPI_Send(buffer.data(), buffer.count(), buffer.type(), peer, tag, comm);
}

MPI_Request Group::isend(const Buffer& buffer, int tag, StartSend start) const {
  MPI_Request request = MPI_REQUEST_NULL;
  start(buffer.data(), buffer.count(), buffer.type(), peer, tag, comm, &request);
  return request;
}

MPI_Request Group::irecv(Buffer& buffer, int tag) const {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(buffer.data(), buffer.count(), buffer.type(), peer, tag, comm, &request);
  return request;
}

void Group::give(int bytes, int seed, int tag) const {
  Buffer buffer = Buffer::filled(bytes, seed);
  send(buffer, tag);
  buffer.clear();  // Shows a transport that reads the buffer after the send has completed.
}

MPI_Status Group::take(int bytes, int seed, int tag, Place place) const {
  const Buffer buffer{bytes + 9};
  MPI_Status status{};
  MPI_Recv(buffer.data(), buffer.count(), buffer.type(), peer, tag, comm, &status);
  buffer.expect(status, bytes, seed, place);
  check(peer == MPI_ANY_SOURCE || status.MPI_SOURCE == peer, "the status gives the source", place);
  check(tag == MPI_ANY_TAG || status.MPI_TAG == tag, "the status gives the tag", place);
  return status;
}

void Group::exchange(int bytes, int seed, int tag, Place place) const {
  const Buffer out = Buffer::filled(bytes, seed + rank);
  MPI_Request request = isend(out, tag);
  take(bytes, seed + peer, tag, place);
  wait(request);
}

void Group::signal() const { MPI_Send(nullptr, 0, MPI_BYTE, peer, kSignalTag, comm); }

void Group::await_signal() const {
  MPI_Recv(nullptr, 0, MPI_BYTE, peer, kSignalTag, comm, MPI_STATUS_IGNORE);
}

std::string Group::peer_host() const {
  const std::string own = host_name();
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  MPI_Sendrecv(own.data(), static_cast<int>(own.size()), MPI_CHAR, peer, kSignalTag, name.data(),
               MPI_MAX_PROCESSOR_NAME, MPI_CHAR, peer, kSignalTag, comm, MPI_STATUS_IGNORE);
  return name.data();
}

bool Group::peer_is_local() const { return peer_host() == host_name(); }

std::string host_name() {
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  MPI_Get_processor_name(name.data(), &length);
  return name.data();
}

MPI_Status wait(MPI_Request& request) {
  MPI_Status status{};
  MPI_Wait(&request, &status);
  return status;
}

void wait_all(Requests& requests) {
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

void wait_all_idly(Requests& requests) {
  for (int done = 0; done == 0; sleep_seconds(0.005)) {
    MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
  }
}

bool stays_pending(MPI_Request request) {
  int done = 0;
  for (int look = 0; look < 20 && done == 0; ++look) {
    sleep_seconds(0.001);
    MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
  }
  return done == 0;
}

void sleep_seconds(double seconds) {
  const auto nanoseconds = static_cast<long>(seconds * 1e9);
  timespec left{.tv_sec = nanoseconds / 1'000'000'000, .tv_nsec = nanoseconds % 1'000'000'000};
  while (nanosleep(&left, &left) != 0 && errno == EINTR) {
  }
}

AttachedBuffer::AttachedBuffer(int size) : memory_{size} {
  MPI_Buffer_attach(memory_.data(), size);
}

AttachedBuffer::~AttachedBuffer() {
  void* address = nullptr;
  int size = 0;
  MPI_Buffer_detach(static_cast<void*>(&address), &size);
  CHECK(address == memory_.data());
  CHECK_EQ(size, memory_.size());
  memory_.clear();
}

ErrorsReturn::ErrorsReturn(MPI_Comm comm) : comm_{comm} {
  MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
}

ErrorsReturn::~ErrorsReturn() { MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL); }

int error_class(int code) {
  int result = 0;
  MPI_Error_class(code, &result);
  return result;
}

}  // namespace roceway::mpi_test
