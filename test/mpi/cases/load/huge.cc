// Messages whose size does not fit 31 or 32 bits.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "test/mpi/harness/case.h"

namespace roceway::mpi_test {
namespace {

// No power of two is a multiple of a tile, so an offset that wraps lands on other data.
constexpr std::size_t kTile = std::size_t{63} * 64 * kKiB;
constexpr std::size_t kGiB = std::size_t{1} << 30;

// Address space for `tiles` tiles, and an untouchable one after them.
class Region {
 public:
  explicit Region(std::size_t tiles)
      : size_{tiles * kTile},
        start_{mmap(nullptr, size_ + kTile, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)} {
    CHECK(start_ != MAP_FAILED);
  }
  ~Region() { munmap(start_, size_ + kTile); }
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;

  [[nodiscard]] unsigned char* data() const { return static_cast<unsigned char*>(start_); }

  void make_writable() const {
    CHECK_EQ(mprotect(start_, size_, PROT_READ | PROT_WRITE), 0);
    madvise(start_, size_, MADV_HUGEPAGE);
  }

  // Fills the region with copies of `tile`, which share the memory of one.
  void repeat(const Bytes& tile) const {
    const int file = memfd_create("tile", 0);
    CHECK_EQ(write(file, tile.data(), kTile), kTile);
    for (std::size_t at = 0; at < size_; at += kTile) {
      CHECK(mmap(data() + at, kTile, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED);
    }
    close(file);
  }

 private:
  std::size_t size_;
  void* start_;
};

// The sender skips `skipped` whole tiles after each that it sends, which leaves the data the same.
void transfer(const Group& pair, std::size_t least, int skipped, const char* protocol) {
  const std::size_t tiles = least / kTile + 1;
  const Bytes tile = pattern(kTile, 1);
  const int stride = pair.rank == 0 ? 1 + skipped : 1;
  // Many elements, because Open MPI 4.1 miscounts a single vector of this size.
  const auto count = static_cast<int>(tiles);
  MPI_Datatype block = MPI_DATATYPE_NULL;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(kTile, MPI_BYTE, &block);
  MPI_Type_create_resized(block, 0, static_cast<MPI_Aint>(kTile) * stride, &type);
  MPI_Type_free(&block);
  MPI_Type_commit(&type);
  const Region region{tiles * static_cast<std::size_t>(stride)};
  if (pair.rank == 0) {
    region.repeat(tile);
    const Tally before;
    MPI_Send(region.data(), count, type, pair.peer, 0, pair.comm);
    before.expect_rise(protocol, 1);
  } else {
    region.make_writable();
    std::array<MPI_Status, 2> statuses{};
    MPI_Probe(pair.peer, 0, pair.comm, &statuses.front());
    MPI_Recv(region.data(), count, type, pair.peer, 0, pair.comm, &statuses.back());
    for (const MPI_Status& status : statuses) {
      MPI_Count size = 0;
      MPI_Get_elements_x(&status, MPI_BYTE, &size);
      CHECK_EQ(size, tiles * kTile);
    }
    for (std::size_t index = 0; index < tiles; ++index) {
      const Context context{"tile %zu", index};
      CHECK(std::equal(tile.begin(), tile.end(), region.data() + index * kTile));
    }
  }
  MPI_Type_free(&type);
}

PAIR_CASE(huge, read_past_2_gib) { transfer(pair, 2 * kGiB, 0, "sends_read"); }

PAIR_CASE(huge, read_past_4_gib) { transfer(pair, 4 * kGiB, 0, "sends_read"); }

PAIR_CASE(huge, pipeline_past_2_gib) { transfer(pair, 2 * kGiB, 1, "sends_pipeline"); }

PAIR_CASE(huge, pipeline_past_4_gib) { transfer(pair, 4 * kGiB, 1, "sends_pipeline"); }

}  // namespace
}  // namespace roceway::mpi_test
