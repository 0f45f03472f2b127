// Whether another process of this host still exists.
#pragma once

#include <cstdint>

namespace roceway::protocol {

struct ProcessId {
  std::int32_t pid = 0;
  std::uint32_t pid_namespace = 0;  // The namespace's inode, or 0 unless /proc belongs to it.

  // Whether the PID of `other` names the same process in this namespace.
  [[nodiscard]] bool sees(const ProcessId& other) const noexcept {
    return pid_namespace != 0 && pid_namespace == other.pid_namespace;
  }
  [[nodiscard]] static ProcessId own();
};

class LocalProcess {
 public:
  // `pid` is of our own PID namespace.
  explicit LocalProcess(std::int32_t pid);

  // True only on the kernel's word, never because this process lacks the means to ask.
  [[nodiscard]] bool has_ended() const;
  // Whether this process may look into the other. The kernel refuses that from one user namespace
  // to another, as it refuses single copies.
  [[nodiscard]] bool may_inspect() const;

 private:
  std::int32_t pid_ = 0;
  std::uint32_t start_time_ = 0;  // Tells the process from a later one with its PID. 0 if unknown.
};

}  // namespace roceway::protocol
