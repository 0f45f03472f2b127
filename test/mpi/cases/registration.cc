// A registration holds on to pages, not to addresses. These cases change the pages behind a buffer
// that has been sent from and received into. The engine pins nothing, and must pass them too.
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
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

Memory map(std::size_t size = kSize, void* at = nullptr, int flags = 0) {
  void* const start =
      mmap(at, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  CHECK(start != MAP_FAILED && (at == nullptr || start == at));
  return {static_cast<unsigned char*>(start), size};
}

void unmap(Memory memory) { CHECK_EQ(munmap(memory.data(), memory.size()), 0); }

// Unlike MAP_FIXED, this replaces nothing, so no hook takes it for a release.
void map_into_hole(Memory hole) { map(hole.size(), hole.data(), MAP_FIXED_NOREPLACE); }

void move_pages(Memory from, Memory to) {
  CHECK(mremap(from.data(), from.size(), to.size(), MREMAP_MAYMOVE | MREMAP_FIXED, to.data()) ==
        to.data());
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

void check_replacement(const Group& pair, const std::function<void(Memory)>& replace) {
  const Memory memory = map();
  use(pair, memory, 1);
  replace(memory);
  use(pair, memory, 2);
  // Only a program that asked for threads may have them.
  if (options().thread_multiple) {
    std::thread{replace, memory}.join();
    use(pair, memory, 3);
  }
  unmap(memory);
}

PAIR_CASE(registration, new_pages_are_used_after_munmap) {
  check_replacement(pair, [](Memory memory) {
    unmap(memory);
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
  check_replacement(pair, [](Memory memory) { map(memory.size(), memory.data(), MAP_FIXED); });
}

PAIR_CASE(registration, new_pages_are_used_after_mremap_moves_the_old_away) {
  check_replacement(pair, [](Memory memory) {
    const Memory elsewhere = map();
    move_pages(memory, elsewhere);
    map_into_hole(memory);
    unmap(elsewhere);
  });
}

PAIR_CASE(registration, new_pages_are_used_after_mremap_onto_the_old) {
  check_replacement(pair, [](Memory memory) { move_pages(map(), memory); });
}

PAIR_CASE(registration, new_pages_are_used_after_madvise) {
  check_replacement(pair, [](Memory memory) {
    CHECK_EQ(madvise(memory.data() + kSize / 2, kSize / 4, MADV_DONTNEED), 0);
  });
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

// Once it has unmapped a block, glibc takes smaller ones from the heap. This one is too large for
// a gap there, so it lies at the end, which is what brk() gives back.
PAIR_CASE(registration, new_pages_are_used_after_the_heap_shrinks) {
  void* volatile mapped = std::malloc(std::size_t{30} * kMiB);
  std::free(mapped);
  CHECK(check_reallocation(pair, std::size_t{24} * kMiB, [](void* block) {
    std::free(block);
    CHECK(malloc_trim(0) == 1 || is_sanitized());
  }));
}

PAIR_CASE(registration, reused_buffer_is_registered_once) {
  const bool nic = !pair.peer_is_local() && has_used_a_nic();
  const Memory memory = map();
  use(pair, memory, 1);
  const Tally before;
  use(pair, memory, 2);
  use(pair, memory.subspan(1000, kSize / 2), 3);
  before.expect_rise("registrations", 0);
  before.expect_rise("registration_hits", nic ? 4 : 0);
  unmap(memory);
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
