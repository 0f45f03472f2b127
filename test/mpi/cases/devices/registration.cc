// A registration holds on to pages, not to addresses. These cases change the pages behind a buffer
// that has been sent from and received into. The engine pins nothing, and must pass them too.
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <span>
#include <thread>

#include "test/mpi/harness/case.h"
#include "test/mpi/harness/sanitizers.h"

namespace roceway::mpi_test {
namespace {

using Memory = std::span<unsigned char>;

// Past the eager limit, which the job sets to 32 KiB, and whole pages of any size.
constexpr std::size_t kSize = std::size_t{256} * kKiB;

// Allocators, sanitizers and language runtimes make raw system calls, which no hook sees.
struct Calls {
  const char* name;
  void* (*mmap)(void*, std::size_t, int, int, int, off_t);
  int (*munmap)(void*, std::size_t);
  void* (*mremap)(void*, std::size_t, std::size_t, int, void*);
  int (*madvise)(void*, std::size_t, int);
  void* (*shmat)(int, const void*, int);
  int (*shmdt)(const void*);
};

template <long Number, typename Result, typename... Arguments>
Result raw(Arguments... arguments) {
  const long result = syscall(Number, arguments...);
  if constexpr (std::is_pointer_v<Result>) {
    return reinterpret_cast<Result>(result);
  } else {
    return static_cast<Result>(result);
  }
}

void* library_mremap(void* from, std::size_t size, std::size_t new_size, int flags, void* to) {
  return mremap(from, size, new_size, flags, to);
}

constexpr Calls kLibrary{"the C library", mmap, munmap, library_mremap, madvise, shmat, shmdt};
constexpr Calls kRaw{"raw system calls", raw<SYS_mmap>,  raw<SYS_munmap>, raw<SYS_mremap>,
                     raw<SYS_madvise>,   raw<SYS_shmat>, raw<SYS_shmdt>};

constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS;

Memory map(std::size_t size = kSize, void* at = nullptr, int flags = kAnonymous,
           const Calls& calls = kLibrary, int file = -1) {
  void* const start = calls.mmap(at, size, PROT_READ | PROT_WRITE, flags, file, 0);
  CHECK(start != MAP_FAILED && (at == nullptr || start == at));
  return {static_cast<unsigned char*>(start), size};
}

void unmap(Memory memory, const Calls& calls = kLibrary) {
  CHECK_EQ(calls.munmap(memory.data(), memory.size()), 0);
}

// Unlike MAP_FIXED, this replaces nothing, so it is no release by itself.
void map_into_hole(Memory hole) { map(hole.size(), hole.data(), kAnonymous | MAP_FIXED_NOREPLACE); }

void move_pages(Memory from, Memory to, const Calls& calls, int flags = 0) {
  CHECK(calls.mremap(from.data(), from.size(), to.size(), MREMAP_MAYMOVE | MREMAP_FIXED | flags,
                     to.data()) == to.data());
}

// The segment goes when it is detached.
void attach_segment(Memory at, const Calls& calls, int flags) {
  const int segment = shmget(IPC_PRIVATE, at.size(), 0600);
  CHECK(calls.shmat(segment, at.data(), flags) == at.data());
  CHECK_EQ(shmctl(segment, IPC_RMID, nullptr), 0);
}

void fill(Memory memory, int seed) {
  std::ranges::copy(pattern(memory.size(), seed), memory.data());
}

bool holds(Memory memory, int seed) {
  return std::ranges::equal(memory, pattern(memory.size(), seed));
}

void transfer(const Group& pair, int sender, Memory memory, int seed) {
  const Context context{"seed %d from rank %d", seed, sender};
  const int size = static_cast<int>(memory.size());
  if (pair.rank == sender) {
    MPI_Send(memory.data(), size, MPI_BYTE, pair.peer, 0, pair.comm);
  } else {
    MPI_Recv(memory.data(), size, MPI_BYTE, pair.peer, 0, pair.comm, MPI_STATUS_IGNORE);
    CHECK(holds(memory, seed));
  }
}

// Both ranks send from `memory`, and receive into it.
void use(const Group& pair, Memory memory, int seed) {
  for (const int sender : {0, 1}) {
    if (pair.rank == sender) {
      fill(memory, 2 * seed + sender);
    }
    transfer(pair, sender, memory, 2 * seed + sender);
  }
}

bool has_cache(const Group& pair) {
  return !pair.peer_is_local() && has_used_a_nic() && pair.rank != options().forbid_userfaultfd;
}

// Shows that a cached registration exists and could go stale, where there is a cache.
void use_twice(const Group& pair, Memory memory, int seed) {
  use(pair, memory, seed);
  const Tally before;
  use(pair, memory, seed + 100);
  before.expect_rise("registration_hits", has_cache(pair) ? 2 : 0);
}

void check_replacement(const Group& pair,
                       const std::function<void(Memory, const Calls&)>& replace) {
  for (const Calls& calls : {kRaw, kLibrary}) {
    const Context context{"by %s", calls.name};
    const Memory memory = map();
    use_twice(pair, memory, 1);
    replace(memory, calls);
    use(pair, memory, 2);
    // Only a program that asked for threads may have them.
    if (options().thread_multiple) {
      std::thread{replace, memory, calls}.join();
      use(pair, memory, 3);
    }
    unmap(memory);
  }
}

PAIR_CASE(registration, new_pages_are_used_after_munmap) {
  check_replacement(pair, [](Memory memory, const Calls& calls) {
    unmap(memory, calls);
    map_into_hole(memory);
  });
}

PAIR_CASE(registration, new_pages_are_used_after_munmap_of_a_part_of_a_page) {
  const Memory memory = map();
  use(pair, memory.subspan(100), 1);
  unmap(memory.first(1));
  map_into_hole(memory.first(1));
  use(pair, memory.subspan(100), 2);
  unmap(memory);
}

PAIR_CASE(registration, new_pages_are_used_after_mmap_over_the_old) {
  check_replacement(pair, [](Memory memory, const Calls& calls) {
    map(memory.size(), memory.data(), kAnonymous | MAP_FIXED, calls);
  });
}

PAIR_CASE(registration, new_pages_are_used_after_mremap_moves_the_old_away) {
  check_replacement(pair, [](Memory memory, const Calls& calls) {
    const Memory elsewhere = map();
    move_pages(memory, elsewhere, calls);
    map_into_hole(memory);
    unmap(elsewhere);
  });
}

PAIR_CASE(registration, new_pages_are_used_after_mremap_leaves_the_mapping_empty) {
  check_replacement(pair, [](Memory memory, const Calls& calls) {
    const Memory elsewhere = map();
    move_pages(memory, elsewhere, calls, MREMAP_DONTUNMAP);
    unmap(elsewhere);
  });
}

PAIR_CASE(registration, new_pages_are_used_after_mremap_onto_the_old) {
  check_replacement(pair,
                    [](Memory memory, const Calls& calls) { move_pages(map(), memory, calls); });
}

PAIR_CASE(registration, new_pages_are_used_after_mremap_shrinks_and_grows) {
  check_replacement(pair, [](Memory memory, const Calls& calls) {
    CHECK(calls.mremap(memory.data(), kSize, kSize / 2, 0, nullptr) == memory.data());
    CHECK(calls.mremap(memory.data(), kSize / 2, kSize, 0, nullptr) == memory.data());
  });
}

PAIR_CASE(registration, new_pages_are_used_after_madvise) {
  check_replacement(pair, [](Memory memory, const Calls& calls) {
    CHECK_EQ(calls.madvise(memory.data() + kSize / 2, kSize / 4, MADV_DONTNEED), 0);
  });
  check_replacement(pair, [](Memory memory, const Calls& calls) {
    CHECK_EQ(calls.madvise(memory.data(), kSize, MADV_FREE), 0);
    CHECK_EQ(calls.madvise(memory.data(), kSize, MADV_PAGEOUT), 0);
  });
}

// The kernel has no event for either call.
PAIR_CASE(registration, new_pages_are_used_after_a_segment_has_come_and_gone) {
  check_replacement(pair, [](Memory memory, const Calls& calls) {
    attach_segment(memory, calls, SHM_REMAP);
    CHECK_EQ(calls.shmdt(memory.data()), 0);
    map_into_hole(memory);
  });
}

// Moves the end of the heap up, and leaves the allocator room below, so that the allocator does not
// move the end too.
Memory extend_heap() {
  std::array<void*, 256> room{};
  for (void*& block : room) block = std::malloc(std::size_t{64} * kKiB);
  auto* const old_end = static_cast<unsigned char*>(sbrk(2 * kSize));
  CHECK(old_end != MAP_FAILED);
  for (void* const block : room) std::free(block);
  return {old_end + kSize, kSize};
}

PAIR_CASE(registration, new_pages_are_used_after_brk) {
  for (const bool by_raw_call : {true, false}) {
    const Context context{"by %s", by_raw_call ? kRaw.name : kLibrary.name};
    const Memory memory = extend_heap();
    unsigned char* const end = memory.data() + kSize;
    use_twice(pair, memory, 1);
    CHECK(sbrk(0) == end);
    for (unsigned char* const next : {memory.data(), end}) {
      CHECK(by_raw_call ? (raw<SYS_brk, void*>(next) == next) : brk(next) == 0);
    }
    use(pair, memory, 2);
  }
}

// Returns whether the allocator gave the same address again.
bool check_reallocation(const Group& pair, std::size_t block, void (*release)(void*)) {
  std::uintptr_t last = 0;
  bool same = false;
  for (int seed = 1; seed <= 3; ++seed) {
    auto* const start = static_cast<unsigned char*>(std::malloc(block));
    CHECK(start != nullptr);
    use(pair, {start + block - kSize, kSize}, seed);
    const auto address = reinterpret_cast<std::uintptr_t>(start);
    same = same || address == last;
    last = address;
    release(start);
  }
  return same || is_sanitized();  // A sanitizer keeps what was freed out of use.
}

// glibc maps any block of this size by itself.
constexpr std::size_t kMappedBlock = std::size_t{40} * kMiB;

PAIR_CASE(registration, new_pages_are_used_after_free_of_a_mapped_block) {
  CHECK(check_reallocation(pair, kMappedBlock, std::free));
  if (options().thread_multiple) {
    CHECK(check_reallocation(pair, kMappedBlock, [](void* block) {
      std::thread{std::free, block}.join();
    }));
  }
}

// Once it has unmapped a block, glibc takes smaller ones from the heap. This case's block is too
// large for a gap there, so it lies at the end, which is what brk() gives back.
PAIR_CASE(registration, new_pages_are_used_after_the_heap_shrinks) {
  void* volatile mapped = std::malloc(std::size_t{30} * kMiB);
  std::free(mapped);
  CHECK(check_reallocation(pair, std::size_t{24} * kMiB, [](void* block) {
    std::free(block);
    CHECK(malloc_trim(0) == 1 || is_sanitized());
  }));
}

PAIR_CASE(registration, reused_buffer_is_registered_once_where_there_is_a_cache) {
  const bool nic = !pair.peer_is_local() && has_used_a_nic();
  const Memory memory = map();
  // Advice for a part, such as NumPy gives, makes several mappings of the buffer.
  CHECK_EQ(madvise(memory.data() + kSize / 4, kSize / 4, MADV_RANDOM), 0);
  use(pair, memory, 1);
  const Tally before;
  use(pair, memory, 2);
  use(pair, memory.subspan(1000, kSize / 2), 3);
  before.expect_rise("registrations", nic && !has_cache(pair) ? 4 : 0);
  before.expect_rise("registration_hits", has_cache(pair) ? 4 : 0);
  unmap(memory);
}

// mremap() refuses a range that has been split into several mappings.
PAIR_CASE(registration, mapping_can_grow_after_a_part_of_it_was_sent) {
  const Memory memory = map(3 * kSize);
  use_twice(pair, memory.subspan(kSize, kSize), 1);
  void* const grown = mremap(memory.data(), memory.size(), 9 * kSize, MREMAP_MAYMOVE);
  CHECK(grown != MAP_FAILED);
  const Memory larger{static_cast<unsigned char*>(grown), 9 * kSize};
  use_twice(pair, larger.subspan(kSize, kSize), 2);
  unmap(larger);
}

PAIR_CASE(registration, read_only_buffer_is_sent_without_a_copy) {
  const Memory memory = map();
  const Tally before;
  if (pair.rank == 0) {
    fill(memory, 1);
    CHECK_EQ(mprotect(memory.data(), memory.size(), PROT_READ), 0);
  }
  transfer(pair, 0, memory, 1);
  before.expect_rise("sends_read", pair.rank == 0 ? 1 : 0);
  unmap(memory);
}

// Pages that are only read while untouched are the kernel's one page of zeros, until written.
PAIR_CASE(registration, buffer_that_was_sent_untouched_is_sent_as_written_later) {
  const Memory memory = map();
  if (pair.rank == 0) {
    MPI_Send(memory.data(), kSize, MPI_BYTE, pair.peer, 0, pair.comm);
  } else {
    MPI_Recv(memory.data(), kSize, MPI_BYTE, pair.peer, 0, pair.comm, MPI_STATUS_IGNORE);
    CHECK_EQ(std::ranges::count(memory, 0), kSize);
  }
  use(pair, memory, 1);
  unmap(memory);
}

PAIR_CASE(registration, buffers_are_written_safely_while_a_child_lives_and_after_system) {
  const Memory memory = map();
  use(pair, memory, 1);
  std::array<int, 2> lifeline{};
  CHECK_EQ(pipe(lifeline.data()), 0);
  const pid_t child = fork();
  if (child == 0) {
    char ignored = 0;
    close(lifeline[1]);
    _exit(static_cast<int>(read(lifeline[0], &ignored, 1)));
  }
  CHECK(child > 0);
  use(pair, memory, 2);
  close(lifeline[0]);
  close(lifeline[1]);
  int status = -1;
  CHECK_EQ(waitpid(child, &status, 0), child);
  CHECK_EQ(status, 0);
  status = std::system("exit 3");
  CHECK_EQ(WEXITSTATUS(status), 3);
  use(pair, memory, 3);
  pair.exchange(kSmall, 4);
  unmap(memory);
}

// The cache shuns the addresses of such mappings for a while, so these cases come last.
PAIR_CASE(registration, new_pages_are_used_after_shmat_and_shmdt) {
  for (const Calls& calls : {kRaw, kLibrary}) {
    const Context context{"by %s", calls.name};
    const Memory memory = map();
    use(pair, memory, 1);
    attach_segment(memory, calls, SHM_REMAP);
    use(pair, memory, 2);
    CHECK_EQ(calls.shmdt(memory.data()), 0);
    attach_segment(memory, calls, 0);
    use(pair, memory, 3);
    unmap(memory);
  }
}

PAIR_CASE(registration, new_pages_are_used_after_a_file_has_lost_the_old) {
  for (const int sharing : {MAP_SHARED, MAP_PRIVATE}) {
    const int file = memfd_create("buffer", 0);
    CHECK_EQ(ftruncate(file, kSize), 0);
    const Memory memory = map(kSize, nullptr, sharing, kLibrary, file);
    use(pair, memory, 1);
    CHECK(ftruncate(file, 0) == 0 && ftruncate(file, kSize) == 0);
    use(pair, memory, 2);
    CHECK_EQ(fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, kSize), 0);
    use(pair, memory, 3);
    unmap(memory);
    close(file);
  }
}

// Needs a NIC, and ROCEWAY_REGISTRATION_CACHE=1M.
PAIR_CASE(pinning, small_cache_evicts_the_oldest) {
  const Memory memory = map(8 * kSize);
  const Tally before;
  for (int seed = 0; seed < 8; ++seed) {
    use(pair, memory.subspan(static_cast<std::size_t>(seed) * kSize, kSize), seed);
  }
  before.expect_rise_of_at_least("registration_evictions", 12);
  const Tally filled;
  use(pair, memory.last(kSize), 8);
  filled.expect_rise("registrations", 0);
  use(pair, memory.first(kSize), 9);
  filled.expect_rise("registrations", 2);
  unmap(memory);
}

// Needs a NIC, and a locked-memory limit of 8 MiB.
PAIR_CASE(pinning, buffer_past_the_limit_is_copied) {
  const Memory memory = map(std::size_t{9} * kMiB);
  const Tally before;
  use(pair, memory, 1);
  before.expect_rise("sends_pipeline", 1);
  before.expect_rise_of_at_least("registration_failures", 1);
  before.expect_rise_of_at_least("nic_bytes_sent", 9LL * kMiB);
  use(pair, memory.first(kSize), 2);
  before.expect_rise("sends_read", 1);
  unmap(memory);
}

}  // namespace
}  // namespace roceway::mpi_test
