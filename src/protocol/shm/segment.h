// Memory that the other ranks of a host can map.
#pragma once

#include <cstdint>

#include "base/bytes.h"
#include "base/os/descriptor.h"

namespace roceway::protocol {

struct SegmentName {
  std::uint64_t token = 0;  // Random. Zero if the memory is private.
  std::int32_t process = 0;
  std::int32_t descriptor = 0;
};

// A segment is a file with no name, so that it takes no room in /dev/shm and nothing is left after
// a crash.
class Segment {
 public:
  Segment() = default;
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment();

  // Returns whether there was memory. The memory is private if `token` is zero, or if it cannot be
  // shared.
  [[nodiscard]] bool allocate(std::size_t size, std::uint64_t token) noexcept;
  // Maps another process's segment, found through /proc. memory() stays empty if that fails.
  void attach(const SegmentName& name, std::size_t size) noexcept;
  // Maps a segment whose file was handed over. Returns whether that has worked.
  bool attach(const Descriptor& file, std::size_t size) noexcept;
  // Whether the process may map more than it must.
  [[nodiscard]] static bool has_mappings_to_spare() noexcept;
  // Closes the segment's file, once all ranks that want the segment have attached it.
  void withdraw_name() noexcept { file_ = Descriptor{}; }

  [[nodiscard]] const Descriptor& file() const noexcept { return file_; }
  [[nodiscard]] MutableBytes memory() const noexcept { return memory_; }
  [[nodiscard]] const SegmentName& name() const noexcept { return name_; }

 private:
  bool map(std::size_t size, int flags, int descriptor) noexcept;

  MutableBytes memory_;
  SegmentName name_;
  Descriptor file_;
};

}  // namespace roceway::protocol
