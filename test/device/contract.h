// The suite that every provider passes. A provider joins by instantiating it with its rigs.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <string>

#include "test/device/station.h"

namespace roceway::test {

// What the specification asks, and some device is known not to do.
enum class Rule : std::uint8_t {
  kLongMessageIsALengthError,
  kBadSourceKeyIsAProtectionError,
  kResponderReportsItsFailure,
};

// Two devices that reach each other.
class Rig {
 public:
  virtual ~Rig() = default;
  [[nodiscard]] virtual Station& a() = 0;
  [[nodiscard]] virtual Station& b() = 0;
  // Polls both stations. Returns whether `done` came true within `limit`.
  virtual bool run_until(const std::function<bool()>& done, Duration limit) = 0;
  // Whether a datagram may be lost although there is room for it.
  [[nodiscard]] virtual bool lossy() const { return false; }
  // Whether b's refusal of a request may be lost for good. A NIC sends it once, and falls silent.
  [[nodiscard]] virtual bool loses_refusals() const { return false; }
  // How the station's device departs from the rule, or null. A test checks all else, then skips.
  [[nodiscard]] virtual const char* departure(const Station& /*station*/, Rule /*rule*/) const {
    return nullptr;
  }
};

struct RigKind {
  std::string name;
  // Gives null, and the reason, where the rig cannot be had.
  std::function<std::unique_ptr<Rig>(std::string& reason)> make;
};

inline void PrintTo(const RigKind& kind, std::ostream* out) { *out << kind.name; }

class DeviceContract : public testing::TestWithParam<RigKind> {
 protected:
  void SetUp() override;

  Station& a() { return rig->a(); }
  Station& b() { return rig->b(); }
  // Runs until there are `count` completions or more.
  [[nodiscard]] bool await(const std::vector<device::Completion>& completions, std::size_t count);
  // Gives time to what must not happen.
  void linger();
  // Expects `request` to fail, and both its buffer and `target` to stay as they are. The request
  // has a connection of its own.
  void expect_failure(const device::SendRequest& request, const Buffer& target);
  void expect_refusal(const device::SendRequest& request, const Buffer& target,
                      device::CompletionStatus status);

  std::unique_ptr<Rig> rig;
  Connection link;
};

}  // namespace roceway::test
