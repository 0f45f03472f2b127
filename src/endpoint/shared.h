// What all connections of one transport share.
#pragma once

#include <memory>
#include <vector>

#include "base/counters.h"
#include "base/list.h"
#include "base/log.h"
#include "base/pool.h"
#include "base/settings.h"
#include "device/device.h"
#include "endpoint/address.h"
#include "endpoint/buffer_pool.h"
#include "endpoint/control.h"
#include "endpoint/operation.h"
#include "endpoint/rail_device.h"
#include "fabric/host.h"

namespace roceway::endpoint {

// What a transport is given. All of it is borrowed.
struct Environment {
  const Settings& settings;
  Counters& counters;
  Log& log;
  fabric::Host& host;
};

class Session;
struct Watched;
struct Handshaking;
struct Failed;

struct Shared : Environment {
  // Throws Error.
  Shared(const Environment& environment, Memory& memory);

  [[nodiscard]] BufferPool& pool_for(std::size_t size) noexcept {
    return size <= small.buffer_size() ? small : size <= medium.buffer_size() ? medium : large;
  }
  // Why buffers could not be had.
  [[nodiscard]] std::string explain_shortage() const;
  // Fills in who it is from. It may be lost.
  void send_control(const device::Path& path, Qpn qpn, ControlMessage message) noexcept;

  Address address;
  // The pools outlive the devices, which may still hold their buffers.
  BufferPool small;
  BufferPool medium;
  BufferPool large;
  BufferPool datagrams;
  Pool<Operation> operations;
  std::vector<device::SendRequest> chain;  // Room for those that one call posts.
  fabric::Port port;
  std::vector<std::unique_ptr<RailDevice>> rails;  // The engine, and then the NICs.
  std::unique_ptr<device::UdQueuePair> control;

  List<Session, Watched> watched;
  List<Session, Handshaking> handshaking;
  List<Session, Failed> failed;  // And not yet reported.
  Instant next_handshake = kNever;
  bool warned_of_nic_path = false;
};

}  // namespace roceway::endpoint
