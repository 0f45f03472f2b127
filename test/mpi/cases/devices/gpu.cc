// What is particular to buffers on a GPU. The other topics run on a GPU through test/gpu/on_gpu.cc.
#include <dlfcn.h>
#include <mpi.h>
// mpi-ext.h needs mpi.h before it.
#include <mpi-ext.h>

#include <vector>

#include "test/gpu/stand_in/memory.h"
#include "test/mpi/harness/case.h"
#include "test/mpi/harness/cues.h"
#include "test/mpi/harness/sanitizers.h"
#include "test/mpi/harness/stand_in_gpu.h"

namespace roceway::mpi_test {
namespace {

using stand_in_gpu::Kind;
using stand_in_gpu::marked;

void trade(const Group& pair, int size, Kind kind) {
  const Buffer out = Buffer::filled(size, pair.rank);
  const Buffer in{size};
  MPI_Sendrecv(marked(out.data(), kind), size, MPI_BYTE, pair.peer, 0, marked(in.data(), kind),
               size, MPI_BYTE, pair.peer, 0, pair.comm, MPI_STATUS_IGNORE);
  in.expect(size, pair.peer);
}

// This must be the job's first case.
PAIR_CASE(gpu, driver_is_found_however_late_and_is_never_started) {
  const Tally tally;
  for (const char* const other : {"libresolv.so.2", "libanl.so.1", "libresolv.so.2"}) {
    void* const library = dlopen(other, RTLD_NOW);
    CHECK(library != nullptr);
    trade(pair, 8, Kind::kHost);
    dlclose(library);
    CHECK(is_sanitized() || dlopen(other, RTLD_NOW | RTLD_NOLOAD) == nullptr);
    trade(pair, 8, Kind::kHost);
  }
  load_driver();
  trade(pair, 8, Kind::kHost);
  int devices = 0;
  CHECK(call_driver("cuDeviceGetCount", &devices) != 0);
  CHECK(call_driver("hsa_system_get_info", 0U, static_cast<void*>(&devices)) != 0);
  start_stand_in_gpu();
  trade(pair, 8, Kind::kFirstDevice);
  tally.expect_rise("gpu_bytes_staged", 16);
}

PAIR_CASE(gpu, pinned_memory_is_the_hosts) {
  start_stand_in_gpu();
  void* context = nullptr;
  void* pinned = nullptr;
  if (call_driver("cuDevicePrimaryCtxRetain", &context, 1) == 0)
    call_driver("cuCtxPushCurrent_v2", context);
  CHECK(call_driver("cuMemHostAlloc", &pinned, std::size_t{8}, 0U) == 0 ||
        call_driver("hipHostMalloc", &pinned, std::size_t{8}, 0U) == 0);
  const Tally tally;
  MPI_Bcast(pinned, 8, MPI_BYTE, 0, pair.comm);
  tally.expect_rise("gpu_bytes_staged", 0);
  trade(pair, 8, Kind::kFirstDevice);
  void* current = nullptr;
  call_driver("cuCtxPopCurrent_v2", &current);
  CHECK(current == context);
}

PAIR_CASE(gpu, datatype_may_hold_the_address_and_gaps_stay_as_they_are) {
  start_stand_in_gpu();
  std::vector<int> values(6, pair.rank);
  const std::array<MPI_Aint, 2> places{
      reinterpret_cast<MPI_Aint>(marked(&values[4], Kind::kSecondDevice)),
      reinterpret_cast<MPI_Aint>(marked(&values[1], Kind::kSecondDevice))};
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed_block(2, 1, places.data(), MPI_INT, &type);
  MPI_Type_commit(&type);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(MPI_BOTTOM, 1, type, 0, pair.comm, &request);
  values[2] = 7;  // As a kernel might, meanwhile.
  wait(request);
  CHECK(values == (std::vector{pair.rank, 0, 7, pair.rank, 0, pair.rank}));
  values[1] = values[4] = 5 + pair.rank;
  if (pair.rank == 1) MPI_Send(MPI_BOTTOM, 1, type, 0, 0, pair.comm);
  if (pair.rank == 0) MPI_Recv(MPI_BOTTOM, 1, type, 1, 0, pair.comm, MPI_STATUS_IGNORE);
  CHECK(values == (std::vector{pair.rank, 6, 7, pair.rank, 6, pair.rank}));
  MPI_Type_free(&type);
}

// The keeper has no context and no device of its own.
PAIR_CASE(gpu, keeper_moves_a_message_while_its_ranks_compute) {
  start_stand_in_gpu();
  Buffer buffer{4 * kMiB};
  void* const data = marked(buffer.data(), pair.rank == 0 ? Kind::kPooled : Kind::kSecondDevice);
  const long long staged = counter("gpu_bytes_staged");
  MPI_Request request = MPI_REQUEST_NULL;
  if (pair.rank == 0) {
    buffer.fill(1);
    MPI_Isend(data, buffer.size(), MPI_BYTE, 1, 0, pair.comm, &request);
  } else {
    MPI_Irecv(data, buffer.size(), MPI_BYTE, 0, 0, pair.comm, &request);
  }
  while (counter("gpu_bytes_staged") != staged + buffer.size()) sleep_seconds(0.001);
  buffer.expect(buffer.size(), 1);
  wait(request);
}

PAIR_CASE(gpu, datatype_may_reach_over_two_allocations) {
  start_stand_in_gpu();
  for (const Shape shape : {Shape::kPlain, Shape::kTriples}) {
    Buffer buffer{3000, shape};
    if (pair.rank == 0) buffer.fill(1);
    call_driver("stand_in_end_allocation", static_cast<char*>(buffer.data()) + 1234);
    MPI_Bcast(marked(buffer.data(), Kind::kFirstDevice), buffer.count(), buffer.type(), 0,
              pair.comm);
    buffer.expect(3000, 1);
  }
}

// This must be the job's last case.
PAIR_CASE(gpu, copies_wait_for_kernels_before_the_call_and_for_none_after) {
  start_stand_in_gpu();
  const Buffer source = Buffer::filled(kMiB, pair.rank);
  const Buffer out{kMiB};
  const Buffer in{kMiB};
  call_driver("stand_in_launch_copy", out.data(), source.data(), std::size_t{kMiB});
  Requests requests(2);
  MPI_Irecv(marked(in.data(), Kind::kFirstDevice), kMiB, MPI_BYTE, pair.peer, 0, pair.comm,
            requests.data());
  MPI_Isend(marked(out.data(), Kind::kFirstDevice), kMiB, MPI_BYTE, pair.peer, 0, pair.comm,
            &requests[1]);
  call_driver("stand_in_launch_endless");
  wait_all(requests);
  in.expect(kMiB, pair.peer);
}

PAIR_CASE(gpu_window, is_refused_at_all_ranks) {
  start_stand_in_gpu();
  const ErrorsReturn errors{pair.comm};
  int word = 0;
  MPI_Win window = MPI_WIN_NULL;
  void* const on_gpu = marked(&word, Kind::kFirstDevice);
  CHECK(MPI_Win_create(pair.rank == 1 ? on_gpu : &word, sizeof word, 1, MPI_INFO_NULL, pair.comm,
                       &window) != MPI_SUCCESS);
  // The stand-in's managed memory cannot be touched, so there is no access.
  CHECK_EQ(MPI_Win_create(marked(&word, Kind::kManaged), sizeof word, 1, MPI_INFO_NULL, pair.comm,
                          &window),
           MPI_SUCCESS);
  MPI_Win_free(&window);
  MPI_Win_create_dynamic(MPI_INFO_NULL, pair.comm, &window);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  CHECK_EQ(error_class(MPI_Win_attach(window, on_gpu, sizeof word)), MPI_ERR_RMA_ATTACH);
  MPI_Win_free(&window);
}

PAIR_CASE(gpu_failure, of_the_driver_ends_the_job) {
  start_stand_in_gpu();
  call_driver("stand_in_fail_after", pair.rank == 1 ? 2L : -1L);
  trade(pair, 4 * kMiB, Kind::kFirstDevice);
}

WORLD_CASE(gpu_query, says_yes) { CHECK(world.size != 0 && MPIX_Query_cuda_support() == 1); }

// Open MPI 5 serves these calls itself, with the copies that Roceway has given it.
PAIR_CASE(gpu_open_mpi_5, calls_outside_the_components_work) {
  start_stand_in_gpu();
  Buffer buffer = Buffer::filled(kMedium, pair.rank, Shape::kScattered);
  void* const data = marked(buffer.data(), Kind::kFirstDevice);
  MPI_Sendrecv_replace(data, buffer.count(), buffer.type(), pair.peer, 0, pair.peer, 0, pair.comm,
                       MPI_STATUS_IGNORE);
  buffer.expect(kMedium, pair.peer);
  const Buffer packed{kMedium};
  int position = 0;
  MPI_Pack(data, buffer.count(), buffer.type(), packed.data(), kMedium, &position, pair.comm);
  packed.expect(kMedium, pair.peer);
}

// A connection gets its queue pair on the way, and the messages before that are copied.
PAIR_CASE(gpu_direct, large_messages_are_read_in_place) {
  start_stand_in_gpu();
  for (int i = 0; i < 6; ++i) trade(pair, kMiB + i, Kind::kFirstDevice);
  for (const Kind kind : {Kind::kFirstDevice, Kind::kPooled}) {
    const Tally tally;
    trade(pair, kMiB + 77, pair.rank == 0 || kind == Kind::kPooled ? kind : Kind::kHost);
    tally.expect_rise("gpu_bytes_staged", 0);
    tally.expect_rise("sends_read", 1);
  }
}

// The cue makes the first host's NIC die.
PAIR_CASE(gpu_dying_nic, large_messages_go_on) {
  start_stand_in_gpu();
  for (int i = 0; i < 6; ++i) trade(pair, kMiB, Kind::kFirstDevice);
  CHECK(counter("sends_read") > 0);
  if (pair.rank == 0) give_cue("strike");
  for (int i = 0; i < 6; ++i) trade(pair, kMiB, pair.rank == 0 ? Kind::kFirstDevice : Kind::kHost);
  CHECK(counter("failovers") > 0);
}

PAIR_CASE(gpu_indirect, large_messages_arrive) {
  start_stand_in_gpu();
  for (const Kind kind : {Kind::kFirstDevice, Kind::kManaged, Kind::kHost}) {
    trade(pair, kMiB + 77, pair.rank == 0 ? Kind::kSecondDevice : kind);
  }
}

}  // namespace
}  // namespace roceway::mpi_test
