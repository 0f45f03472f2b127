// The processes that a launcher has started together. They talk through its PMIx server, so they
// need nothing of the network that they check.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "progress/wakeups.h"

namespace roceway::check {

// The constructor and all calls that talk to PMIx throw Error.
class PmixJob {
 public:
  // The work that goes on while a rank waits for the others. It may block until one of the wakeups.
  using Serve = std::function<void(const Wakeups& wakeups)>;

  PmixJob();

  [[nodiscard]] std::uint32_t rank() const noexcept { return rank_; }
  [[nodiscard]] std::uint32_t size() const noexcept { return size_; }
  [[nodiscard]] std::uint32_t hosts() const noexcept { return hosts_; }
  [[nodiscard]] bool is_first_on_host() const noexcept { return first_on_host_; }

  // Returns when all ranks have called it.
  void barrier(Duration timeout, const Serve& serve) { fence(false, timeout, serve); }
  // A barrier after which the others can get() the value. An empty value is not published.
  void exchange(const char* key, Bytes value, Duration timeout, const Serve& serve);
  [[nodiscard]] std::vector<std::byte> get(const char* key, std::uint32_t rank) const;
  // Finalizes PMIx. A rank that has failed does not call this, so that the launcher ends the
  // others.
  static void leave() noexcept;

 private:
  void fence(bool collect, Duration timeout, const Serve& serve);

  std::string name_;
  std::uint32_t rank_ = 0;
  std::uint32_t size_ = 0;
  std::uint32_t hosts_ = 0;
  bool first_on_host_ = false;
};

}  // namespace roceway::check
