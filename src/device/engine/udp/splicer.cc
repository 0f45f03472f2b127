#include "device/engine/udp/splicer.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace roceway::engine {

bool Splicer::load(Bytes data) noexcept {
  if (!in_) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return false;
    out_ = Descriptor{ends[0]};
    in_ = Descriptor{ends[1]};
  }
  const iovec piece{const_cast<std::byte*>(data.data()), data.size()};
  if (syscall(SYS_vmsplice, in_.get(), &piece, 1, SPLICE_F_NONBLOCK) == std::ssize(data)) {
    return true;
  }
  on_failure();
  return false;
}

bool Splicer::finish(int socket, Bytes data) noexcept {
  const long taken =
      syscall(SYS_splice, out_.get(), nullptr, socket, nullptr, data.size(), SPLICE_F_NONBLOCK);
  if (taken == std::ssize(data)) [[likely]] {
    proven_ = true;
    return true;
  }
  on_failure();
  // If the socket has seen the failure, it has dropped the datagram, and this send fails for lack
  // of an address.
  const Bytes rest = data.subspan(static_cast<std::size_t>(std::max(taken, 0L)));
  return syscall(SYS_sendto, socket, rest.data(), rest.size(), 0, nullptr, 0) >= 0;
}

void Splicer::unload() noexcept {
  out_ = {};
  in_ = {};
}

void Splicer::on_failure() noexcept {
  // A full send buffer is a passing state, and so may be a route that takes no batch.
  usable_ = proven_ || errno == EAGAIN || errno == EIO;
  unload();
}

}  // namespace roceway::engine
