#include "statistics/segment.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/random.h"
#include "roceway_config.h"

namespace roceway::statistics {

Header Header::own() noexcept {
  static const Counters sample;
  std::uint64_t hash = sizeof(Segment);
  for (const CounterInfo& counter : counter_table()) {
    hash = mix(hash + address_of(&(sample.*counter.member)) - address_of(&sample));
    for (const char c : std::string_view{counter.name}) hash = mix(hash + c);
  }
  Header header{.version = kSegmentVersion, .fingerprint = static_cast<std::uint32_t>(hash)};
  set_text(header.magic, "ROCEWAY");
  set_text(header.release, PACKAGE_VERSION);
  return header;
}

std::string text_of(std::span<const char> field) {
  return {field.begin(), std::find(field.begin(), field.end(), '\0')};
}

void set_text(std::span<char> field, std::string_view text) noexcept {
  std::fill(field.begin(), field.end(), '\0');
  text.copy(field.data(), field.size());
}

}  // namespace roceway::statistics
