// Posts that a test expects to be taken, and readable names in its failures.
#pragma once

#include <gtest/gtest.h>

#include <ostream>

#include "test/device/station.h"

namespace roceway::device {

inline void PrintTo(CompletionStatus status, std::ostream* out) { *out << describe(status); }

}  // namespace roceway::device

namespace roceway::test {

using CompletionStatuses = std::vector<device::CompletionStatus>;

inline void post(device::RcQueuePair* queue_pair, const device::SendRequest& request) {
  EXPECT_EQ(queue_pair->post_send({&request, 1}), 1U);
}

inline Buffer& post_receive(Station& station, std::size_t size) {
  Buffer& buffer = station.add(Data(size));
  EXPECT_TRUE(station.device.post_receive(buffer.receive()));
  return buffer;
}

// What a receive brought.
inline Data message_of(const device::Completion& completion) {
  const Data& data = buffer_of(completion).data;
  return {data.begin(), data.begin() + completion.length};
}

inline CompletionStatuses outcomes(const std::vector<device::Completion>& completions) {
  CompletionStatuses result;
  result.reserve(completions.size());
  for (const device::Completion& completion : completions) result.push_back(completion.status);
  return result;
}

}  // namespace roceway::test
