// The parts that a transport has once for all of its connections.
#pragma once

#include <vector>

#include "base/containers/pool.h"
#include "endpoint/liveness/probe_queue.h"
#include "endpoint/local/control_channel.h"
#include "endpoint/local/timer_queue.h"
#include "endpoint/local/upcalls.h"
#include "endpoint/memory/send_buffers.h"
#include "endpoint/path/path_reporter.h"
#include "endpoint/path/remote_host.h"
#include "endpoint/rc/rc_resources.h"

namespace roceway::endpoint {

// A connection keeps one reference to this list, and builds its active state from it. The active
// state's constructor hands each class the parts that it needs; no class below it sees the list.
struct TransportParts {
  const Environment& environment;
  Memory& memory;
  SendBuffers& send_buffers;
  ReassemblyPool& reassembly_pool;
  Pool<Operation>& operations;
  std::vector<device::SendRequest>& request_chain;
  Devices& devices;
  ControlChannel& control;
  Upcalls& upcalls;
  TimerQueue& timers;
  HostDirectory& hosts;
  PathReporter& path_reporter;
  ScanBudget& scan_budget;
  ProbeQueue& probe_queue;
  RcResources& rc_resources;
};

}  // namespace roceway::endpoint
