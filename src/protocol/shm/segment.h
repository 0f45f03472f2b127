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

// It is a file with no name, so that it takes no room in /dev/shm and nothing is left after a
// crash.
class Segment {
 public:
  Segment() = default;
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment();

  // Returns whether there was memory. With a token of zero, or if it cannot be shared, it is
  // private.
  [[nodiscard]] bool allocate(std::size_t size, std::uint64_t token) noexcept;
  // Maps another process's, which it finds in /proc. It stays empty if that cannot be done.
  void attach(const SegmentName& name, std::size_t size) noexcept;
  // The same for a file that was handed over. Returns whether it is mapped.
  bool attach(const Descriptor& file, std::size_t size) noexcept;
  // Whether the process may map more than it must.
  [[nodiscard]] static bool has_mappings_to_spare() noexcept;
  // All who want it have attached.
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
