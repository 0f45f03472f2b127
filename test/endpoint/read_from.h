// An RDMA read between two nodes, from start to end.
#pragma once

#include "test/endpoint/node.h"

namespace roceway::endpoint {

// Returns whether `reader` has read all `size` bytes from the memory of `owner`.
inline bool read_from(sim::Network& net, Node& reader, Node& owner, std::size_t size) {
  sim::Data source = sim::pattern(size, size);
  sim::Data target(size);
  Registration& theirs = *owner.memory.add(source, device::Access::kRemoteRead);
  Registration& ours = *reader.memory.add(target, device::Access::kLocalWrite);
  Connection& connection = reader.to(owner);
  Operation& read = *connection.prepare(Operation::Kind::kRead, target, &ours);
  read.key = theirs.pack();
  read.remote_address = address_of(source.data());
  connection.submit(read);
  const bool ended = net.run_until([&] { return connection.idle(); }, 10s);
  owner.memory.remove(theirs);
  reader.memory.remove(ours);
  return ended && target == source;
}

}  // namespace roceway::endpoint
