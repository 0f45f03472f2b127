// Monitor messages between whole workers, beside the program's messages.
#include "protocol/monitor/monitor_messages.h"

#include <gtest/gtest.h>

#include "test/protocol/large_job.h"

namespace roceway::protocol {
namespace {

TEST(MonitorMessages, ArriveWholeAndInOrderWhateverTheirSize) {
  LargeJob job{{.ranks = 2, .pauses = false}};
  Peer& peer = job[0].worker->add_peer(job[1].worker->address(), false);
  std::vector<MonitorMessage> sent;
  MonitorPort::Batch batch;
  for (const std::size_t size : {0, 1, 1000, 1001, 200'000, 7}) {
    batch.emplace_back(&peer, sent.emplace_back(sim::pattern(size, size)));
  }
  job[0].worker->monitor().send(std::move(batch));
  job.receive(1, 0, 3000);
  job.send(0, 1, 3000);
  job.finish();
  EXPECT_EQ(job[1].worker->monitor().take(), sent);
}

}  // namespace
}  // namespace roceway::protocol
