// The receive buffers that are posted to a UD queue pair, or shared by an engine's RC queue pairs.
#pragma once

#include <vector>

#include "device/engine/key_table.h"
#include "device/work.h"

namespace roceway::engine {

// The buffer that was posted last is used first, as it is still in cache.
class ReceiveQueue {
 public:
  // Returns false if the buffer is not registered for writing.
  [[nodiscard]] bool post(const device::ReceiveRequest& request, const KeyTable& keys) {
    if (!keys.covers(request.lkey, request.buffer, device::Access::kLocalWrite)) return false;
    posted_.push_back(request);
    return true;
  }

  [[nodiscard]] bool empty() const noexcept { return posted_.empty(); }
  // next() and take() need a queue that is not empty.
  [[nodiscard]] const device::ReceiveRequest& next() const noexcept { return posted_.back(); }
  [[nodiscard]] device::ReceiveRequest take() noexcept {
    const device::ReceiveRequest request = posted_.back();
    posted_.pop_back();
    return request;
  }

 private:
  std::vector<device::ReceiveRequest> posted_;
};

}  // namespace roceway::engine
