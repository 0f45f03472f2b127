// Hands pages to a UDP socket without a copy: vmsplice() puts them into a pipe, and splice() moves
// them on to the socket. A send that copies has the kernel clear new pages and then fill them.
#pragma once

#include "base/bytes.h"
#include "base/os/descriptor.h"

namespace roceway::engine {

class Splicer {
 public:
  // Turns false if the kernel refuses a splice before any has worked.
  [[nodiscard]] bool usable() const noexcept { return usable_; }

  // Returns whether the pages of `data` are in the pipe. If so, finish() or unload() must follow.
  [[nodiscard]] bool load(Bytes data) noexcept;
  // Ends the datagram that `socket` has begun with MSG_MORE. Returns whether the datagram has gone.
  [[nodiscard]] bool finish(int socket, Bytes data) noexcept;
  void unload() noexcept;

 private:
  void on_failure() noexcept;

  Descriptor out_;
  Descriptor in_;
  bool usable_ = true;
  bool proven_ = false;
};

}  // namespace roceway::engine
