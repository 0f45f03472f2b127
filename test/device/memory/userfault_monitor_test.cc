// The registration cache against this machine's kernel. test/mpi/cases/devices/registration.cc has
// every way of unmapping, on a NIC.
#include "device/memory/userfault_monitor.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cstring>

#include "base/error.h"
#include "device/memory/registration_cache.h"

namespace roceway::device {
namespace {

class WatchedMemory : public testing::Test, Domain {
 protected:
  static constexpr std::size_t kSize = std::size_t{256} << 10;

  void SetUp() override {
    try {
      cache.emplace(static_cast<Domain&>(*this), std::make_shared<UserfaultMonitor>(), SIZE_MAX,
                    counters);
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  static MutableBytes map(std::size_t size = kSize, void* at = nullptr,
                          int flags = MAP_PRIVATE | MAP_ANONYMOUS, int file = -1) {
    void* const start = mmap(at, size, PROT_READ | PROT_WRITE, flags, file, 0);
    EXPECT_NE(start, MAP_FAILED);
    return {static_cast<std::byte*>(start), size};
  }
  static void unmap(MutableBytes memory) {
    EXPECT_EQ(syscall(SYS_munmap, memory.data(), memory.size()), 0);
  }
  static bool map_into_hole(MutableBytes hole) {
    return syscall(SYS_mmap, hole.data(), hole.size(), PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != -1;
  }

  // Returns whether the memory was still registered.
  bool use(MutableBytes memory) {
    const std::uint64_t before = counters.registration_hits.value();
    cache->deregister(cache->register_memory(memory, Access::kRemoteRead).value());
    return counters.registration_hits.value() != before;
  }
  bool is_kept(MutableBytes memory) { return use(memory) || use(memory); }

  Counters counters;
  std::optional<RegistrationCache> cache;

 private:
  std::optional<Region> register_memory(MutableBytes /*memory*/,
                                        Access /*access*/) noexcept override {
    return Region{};
  }
  void deregister(const Region& /*region*/) noexcept override {}
};

TEST_F(WatchedMemory, OnlyTheBufferThatLostPagesIsRegisteredAgain) {
  const MutableBytes memory = map(2 * kSize);
  ASSERT_TRUE(is_kept(memory.first(kSize)) && is_kept(memory.last(kSize)));
  for (int round = 0; round < 200; ++round) {
    ASSERT_EQ(syscall(SYS_madvise, memory.data(), 1, MADV_DONTNEED), 0);
    ASSERT_FALSE(use(memory.first(kSize)));
    ASSERT_TRUE(is_kept(memory.first(kSize)) && use(memory.last(kSize)));
  }
  unmap(memory);
}

TEST_F(WatchedMemory, AddressIsNotTrustedWhileAnotherThreadIsStillInMunmap) {
  // The hole is too small for the threads' stacks, and for what a sanitizer maps for them.
  const MutableBytes memory = map(3 * kSize);
  const MutableBytes page = memory.subspan(kSize, static_cast<std::size_t>(getpagesize()));
  for (int round = 0; round < 50; ++round) {
    ASSERT_TRUE(is_kept(page));
    std::atomic<bool> may_end{false};
    const std::jthread other{[&] {
      unmap(page);
      may_end.wait(false);
    }};
    while (!map_into_hole(page)) std::this_thread::yield();
    EXPECT_FALSE(use(page));
    may_end = true;
    may_end.notify_one();
  }
  unmap(memory);
}

TEST_F(WatchedMemory, UnreportedLossIsNotHiddenByWatchingTheNewMapping) {
  const MutableBytes memory = map(2 * kSize);
  ASSERT_TRUE(is_kept(memory.first(kSize)));
  const int segment = shmget(IPC_PRIVATE, memory.size(), 0600);
  ASSERT_NE(syscall(SYS_shmat, segment, memory.data(), SHM_REMAP), -1);
  shmctl(segment, IPC_RMID, nullptr);
  ASSERT_EQ(syscall(SYS_shmdt, memory.data()), 0);
  ASSERT_TRUE(map_into_hole(memory));
  EXPECT_TRUE(is_kept(memory.last(kSize)));
  EXPECT_FALSE(use(memory.first(kSize)));
  unmap(memory);
}

TEST_F(WatchedMemory, SharedMemoryAndFilesAreNotKept) {
  const Descriptor file{memfd_create("buffer", 0)};
  ASSERT_EQ(ftruncate(file.get(), kSize), 0);
  for (const MutableBytes memory : {map(kSize, nullptr, MAP_SHARED | MAP_ANONYMOUS),
                                    map(kSize, nullptr, MAP_SHARED, file.get()),
                                    map(kSize, nullptr, MAP_PRIVATE, file.get())}) {
    EXPECT_FALSE(is_kept(memory));
    unmap(memory);
  }
}

TEST_F(WatchedMemory, AddressOfARefusedMappingIsKeptAgainInTime) {
  const MutableBytes memory = map(kSize, nullptr, MAP_SHARED | MAP_ANONYMOUS);
  ASSERT_FALSE(is_kept(memory));
  map(kSize, memory.data(), MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED);
  for (int round = 0; round < 1000; ++round) use(memory);
  EXPECT_TRUE(use(memory));
  unmap(memory);
}

TEST_F(WatchedMemory, WhatTheProgramsOwnUserfaultfdHasIsLeftToIt) {
  const MutableBytes memory = map();
  {
    const Descriptor own{static_cast<int>(syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY))};
    uffdio_api api{UFFD_API, 0, 0};
    const uffdio_range range{address_of(memory.data()), kSize};
    uffdio_register request{range, UFFDIO_REGISTER_MODE_MISSING, 0};
    ASSERT_EQ(ioctl(own.get(), UFFDIO_API, &api), 0);
    ASSERT_EQ(ioctl(own.get(), UFFDIO_REGISTER, &request), 0);
    EXPECT_FALSE(is_kept(memory));
    cache.reset();
    uffdio_zeropage fill{range, 0, 0};
    EXPECT_EQ(ioctl(own.get(), UFFDIO_ZEROPAGE, &fill), 0);
  }
  unmap(memory);
}

TEST_F(WatchedMemory, UntouchedPagesServeTheProgramAndTheKernel) {
  const MutableBytes memory = map();
  ASSERT_TRUE(is_kept(memory));
  const Descriptor zeros{open("/dev/zero", O_RDONLY)};
  EXPECT_EQ(read(zeros.get(), memory.data(), kSize / 2), kSize / 2);
  std::memset(memory.data(), 1, kSize);
  EXPECT_TRUE(use(memory));
  unmap(memory);
}

TEST_F(WatchedMemory, ChildAndParentUnmapWithoutWaitingForEachOther) {
  const MutableBytes memory = map();
  ASSERT_TRUE(is_kept(memory));
  const pid_t child = fork();
  if (child == 0) {
    syscall(SYS_munmap, memory.data(), memory.size());
    raise(SIGSTOP);
    _exit(0);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, WUNTRACED), child);
  EXPECT_TRUE(use(memory));

  // The child still has a copy of the descriptor, and nobody reads it any more.
  cache.reset();
  unmap(memory);
  kill(child, SIGKILL);
  EXPECT_EQ(waitpid(child, &status, 0), child);
}

TEST_F(WatchedMemory, ProcessWithVeryManyMappingsGetsNoMoreWatched) {
  const auto page = static_cast<std::size_t>(getpagesize());
  const MutableBytes memory = map((UserfaultMonitor::kMostMappings + 2) * page);
  for (std::size_t at = page; at < memory.size(); at += 2 * page) {
    ASSERT_EQ(mprotect(&memory[at], page, PROT_NONE), 0);
  }
  ASSERT_TRUE(is_kept(memory.first(page)));
  for (std::size_t i = 1; i < UserfaultMonitor::kCountInterval; ++i) {
    use(memory.subspan(2 * i * page, page));
  }
  EXPECT_FALSE(is_kept(memory.subspan(memory.size() - 2 * page, page)));
  EXPECT_TRUE(is_kept(memory.first(page)));
  unmap(memory);
}

// A seccomp filter binds only the thread that installs it.
TEST(UserfaultMonitor, NamesTheRemedyWhereTheSystemCallIsForbidden) {
  std::thread{[] {
    std::array<sock_filter, 4> filter{{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    }};
    const sock_fprog program{filter.size(), filter.data()};
    ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
    EXPECT_THAT([] { const UserfaultMonitor monitor; },
                testing::ThrowsMessage<Error>(testing::HasSubstr("seccomp profile")));
  }}.join();
}

}  // namespace
}  // namespace roceway::device
