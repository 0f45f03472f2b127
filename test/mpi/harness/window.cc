#include "test/mpi/harness/window.h"

#include <algorithm>

namespace roceway::mpi_test {

Window::Window(const Group& group, Flavor flavor, int size, MPI_Info info)
    : context_{"a window of flavor %d", static_cast<int>(flavor)},
      group_{group},
      own_(flavor == Flavor::kAllocated ? 0 : size),
      memory_{own_.data()},
      starts_(group.size) {
  const Tally before;
  if (flavor == Flavor::kCreated) {
    MPI_Win_create(memory_, size, 1, info, group.comm, &handle_);
  } else if (flavor == Flavor::kAllocated) {
    MPI_Win_allocate(size, 1, info, group.comm, static_cast<void*>(&memory_), &handle_);
    std::fill_n(memory_, size, 0);
    group.barrier();
  } else {
    MPI_Win_create_dynamic(info, group.comm, &handle_);
    if (size != 0) {
      MPI_Win_attach(handle_, memory_, size);
    }
    MPI_Get_address(memory_, &starts_[group.rank]);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_AINT, starts_.data(), 1, MPI_AINT, group.comm);
  }
  before.expect_rise("windows", 1);
}

Window::Window(const Group& group, void* memory, MPI_Aint size, int unit)
    : context_{"a window of %td bytes", size},
      group_{group},
      memory_{static_cast<unsigned char*>(memory)},
      starts_(group.size) {
  const Tally before;
  MPI_Win_create(memory, size, unit, MPI_INFO_NULL, group.comm, &handle_);
  before.expect_rise("windows", 1);
}

void Window::in_ring(Epoch epoch, const std::function<void(int)>& body) const {
  const Context context{"an epoch of kind %d", static_cast<int>(epoch)};
  const int target = group_.next().peer;
  if (epoch == Epoch::kFence) {
    MPI_Win_fence(MPI_MODE_NOPRECEDE, handle_);
    body(target);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, handle_);
    return;
  }
  if (epoch == Epoch::kStart) {
    MPI_Win_post(Subset{group_, {group_.previous().peer}}, 0, handle_);
    MPI_Win_start(Subset{group_, {target}}, 0, handle_);
    body(target);
    MPI_Win_complete(handle_);
    MPI_Win_wait(handle_);
    return;
  }
  group_.barrier();
  if (epoch == Epoch::kLockAll) {
    MPI_Win_lock_all(0, handle_);
    body(target);
    MPI_Win_unlock_all(handle_);
  } else {
    MPI_Win_lock(epoch == Epoch::kShared ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0,
                 handle_);
    body(target);
    MPI_Win_unlock(target, handle_);
  }
  group_.barrier();
}

Word Window::get(int rank, int index) const {
  Word value = -1;
  MPI_Get(&value, 1, MPI_INT64_T, rank, at(rank, index * kWord), 1, MPI_INT64_T, handle_);
  MPI_Win_flush(rank, handle_);
  return value;
}

void Window::put(int rank, int index, Word value) const {
  MPI_Put(&value, 1, MPI_INT64_T, rank, at(rank, index * kWord), 1, MPI_INT64_T, handle_);
  MPI_Win_flush(rank, handle_);
}

Word Window::fetch_and_op(int rank, int index, MPI_Op op, Word operand) const {
  Word before = -1;
  MPI_Fetch_and_op(&operand, &before, MPI_INT64_T, rank, at(rank, index * kWord), op, handle_);
  MPI_Win_flush(rank, handle_);
  return before;
}

Word Window::compare_and_swap(int rank, int index, Word expected, Word value) const {
  Word before = -1;
  MPI_Compare_and_swap(&value, &expected, &before, MPI_INT64_T, rank, at(rank, index * kWord),
                       handle_);
  MPI_Win_flush(rank, handle_);
  return before;
}

Subset::Subset(const Group& group, const std::vector<int>& ranks) {
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Comm_group(group.comm, &all);
  MPI_Group_incl(all, static_cast<int>(ranks.size()), ranks.data(), &handle_);
  MPI_Group_free(&all);
}

Subset::~Subset() { MPI_Group_free(&handle_); }

}  // namespace roceway::mpi_test
