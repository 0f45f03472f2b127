#include "endpoint/ud/ud_receiver.h"

#include "device/engine/rc/room.h"

namespace roceway::endpoint {

UdReceiver::Result UdReceiver::on_datagram(Instant now, const Datagram& datagram,
                                           const Origin& origin, Path& path) {
  answer_path_ = &path;
  received_since_tick_ = true;
  if (origin.marked) acks_.on_mark();
  share_.on_datagram(devices_.credits(origin.device_index),
                     origin.on_nic() ? 1 : engine::charge(datagram.mtu), datagram.exhausted);

  const Fragment& fragment = datagram.fragment;
  const std::int32_t ahead = ahead_of(counts_.received, fragment.message);
  const bool is_new = !fragment.data.empty() && ahead >= 0;
  const bool is_due = is_new && ahead == 0 && !upcalls_.backed_up();
  const bool is_whole = is_due && fragment.data.size() == fragment.total;
  // A datagram is acknowledged only if its fragment is kept, since the peer will not send it again.
  if (is_new && !is_whole &&
      (ahead >= std::int32_t{kStreamDepth} || !reassembly_.add(fragment, is_due))) {
    acks_.answer_by(now);
    return Result::kRefused;
  }
  if (!is_new && !fragment.data.empty()) ++counters_.dropped_duplicate;
  acks_.on_datagram(now, datagram.number, datagram.urgent);
  return is_whole ? Result::kWhole : Result::kNoted;
}

}  // namespace roceway::endpoint
