#include "gpu/pipeline.h"

#include <gtest/gtest.h>

#include <cstring>
#include <deque>
#include <random>

#include "test/sim/support.h"

namespace roceway::gpu {
namespace {

using protocol::rma::memory_at;

// A stream that makes a copy only when the copy is waited for.
class LateStream final : public Stream {
 public:
  MutableBytes allocate_pinned(std::size_t size) override {
    pinned_.resize(size);
    return pinned_;
  }
  Event make_event() override { return &events_.emplace_back(); }
  void follow_default_stream() override {}
  bool start(const Copy& copy) override {
    started.push_back(copy);
    return true;
  }
  void record(Event event) override { *static_cast<std::size_t*>(event) = started.size(); }
  void await(Event event) override {
    for (; made < *static_cast<std::size_t*>(event); ++made) {
      const auto& [from, to, width, rows] = started[made];
      for (std::size_t row = 0; row < rows; ++row) {
        std::memcpy(memory_at(to.address + row * to.pitch),
                    memory_at(from.address + row * from.pitch), width);
      }
    }
  }
  std::optional<DmaBuf> export_memory(MutableBytes /*memory*/) override { return std::nullopt; }

  std::vector<Copy> started;
  std::size_t made = 0;

 private:
  sim::Data pinned_;
  std::deque<std::size_t> events_;
};

struct LateGpu {
  LateGpu() : LateGpu{std::make_unique<LateStream>()} {}
  explicit LateGpu(std::unique_ptr<LateStream> own) : stream{*own}, device{std::move(own)} {}

  std::vector<Device::Chunk*> take_all_but(std::size_t left) {
    std::vector<Device::Chunk*> taken;
    while (Device::Chunk* const chunk = device.take_chunk()) taken.push_back(chunk);
    for (; left != 0; --left, taken.pop_back()) device.give_back(*taken.back());
    return taken;
  }

  LateStream& stream;
  Device device;
};

constexpr std::size_t kSize = 3 * Device::kChunkSize;

TEST(GpuPipeline, MovesAnyLayoutInAnyPiecesWithHoweverFewChunks) {
  sim::for_seeds(24, [](std::uint64_t seed) {
    std::mt19937_64 random{seed};
    LateGpu gpu;
    const std::size_t spare = seed % 4;
    gpu.take_all_but(spare);
    const std::uint64_t length = 1 + random() % 3000;
    const auto stride = static_cast<std::int64_t>(length + random() % 3);
    const std::uint64_t count = kSize / stride;
    const bool descends = random() % 2 == 0;
    const protocol::rma::Run run{descends ? static_cast<std::int64_t>(count - 1) * stride : 0,
                                 length, count, descends ? -stride : stride};
    const auto layout_in = [&](sim::Data& memory) {
      return Layout{address_of(memory.data()), {&run, 1}, 1, 0};
    };
    const auto in_pieces = [&](Bytes all, auto move) {
      for (std::size_t done = 0, size = 0; done != all.size(); done += size) {
        size = std::min(all.size() - done, 1 + random() % (std::size_t{1} << random() % 20));
        move(done, size);
      }
    };

    const sim::Data data = sim::pattern(run.size(), seed);
    sim::Data memory = sim::pattern(kSize, seed + 1);
    sim::Data expected = memory;
    layout_in(expected).scatter(data);
    Pipeline upload{gpu.device, layout_in(memory)};
    in_pieces(data, [&](std::size_t at, std::size_t size) {
      upload.write(Bytes{data}.subspan(at, size));
    });
    upload.finish();
    EXPECT_TRUE(memory == expected);

    sim::Data back(data.size());
    Pipeline download{gpu.device, layout_in(memory)};
    in_pieces(data, [&](std::size_t at, std::size_t size) {
      download.read(MutableBytes{back}.subspan(at, size));
    });
    EXPECT_TRUE(back == data);
    EXPECT_EQ(gpu.take_all_but(0).size(), spare);
  });
}

TEST(GpuPipeline, HasACopyUnderWayWhileTheProcessorWorks) {
  LateGpu gpu;
  sim::Data memory(kSize);
  sim::Data piece(Device::kChunkSize);
  Pipeline download{gpu.device, {address_of(memory.data()), kSize}};
  download.read(MutableBytes{piece}.first(1));
  EXPECT_EQ(gpu.stream.started.size(), 2U);
  EXPECT_EQ(gpu.stream.made, 1U);
  download.finish();  // As for a message that its receiver cuts short.
  EXPECT_EQ(gpu.stream.made, 2U);

  Pipeline upload{gpu.device, {address_of(memory.data()), kSize}};
  upload.write(piece);
  upload.write(piece);
  EXPECT_EQ(gpu.stream.started.size(), 4U);
  EXPECT_EQ(gpu.stream.made, 3U);
  upload.finish();
  EXPECT_EQ(gpu.take_all_but(0).size(), Device::kChunks - 1);
}

TEST(GpuPipeline, CopiesAColumnInOneCall) {
  LateGpu gpu;
  sim::Data matrix(std::size_t{8} * 300 * 300);
  const protocol::rma::Run column{0, 8, 300, std::int64_t{8} * 300};
  sim::Data packed(column.size());
  Pipeline{gpu.device, {address_of(matrix.data()), {&column, 1}, 1, 0}}.read(packed);
  EXPECT_EQ(gpu.stream.started.size(), 1U);
}

}  // namespace
}  // namespace roceway::gpu
