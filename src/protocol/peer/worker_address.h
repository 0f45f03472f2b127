// What a rank publishes about itself.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "protocol/shm/local_process.h"
#include "protocol/shm/local_socket.h"

namespace roceway::protocol {

// Unique among all processes that may meet: the job in the upper half, the rank in the lower.
enum class Name : std::uint64_t {};

constexpr std::uint32_t job_of(Name name) noexcept {
  return static_cast<std::uint32_t>(static_cast<std::uint64_t>(name) >> 32);
}
constexpr std::uint32_t rank_of(Name name) noexcept { return static_cast<std::uint32_t>(name); }
constexpr Name make_name(std::uint32_t job, std::uint32_t rank) noexcept {
  return Name{std::uint64_t{job} << 32 | rank};
}

// The address of one UCT interface. The transport's name is empty if the rank has no such
// interface.
struct IfaceAddress {
  std::string transport;
  std::vector<std::byte> device;
  std::vector<std::byte> interface;
};

struct WorkerAddress {
  Name name{};
  std::string host;
  std::uint64_t first_credit = 0;  // The eager credit with which each rank of the job starts.
  IfaceAddress network;
  IfaceAddress shared_memory;
  IfaceAddress single_copy;
  ProcessId process{};
  LocalAddress socket{};

  [[nodiscard]] bool shares_memory() const noexcept {
    return !shared_memory.transport.empty() || socket.name != 0;
  }

  [[nodiscard]] std::vector<std::byte> encode() const;
  // Throws Error for another wire version, and for bytes that are no worker address.
  [[nodiscard]] static WorkerAddress decode(Bytes encoded);
};

}  // namespace roceway::protocol
