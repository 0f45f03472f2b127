// A fixture with a traffic log, and peers for its rows.
#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <string>

#include "protocol/monitor/traffic_log.h"

namespace roceway::protocol {

class Traffic : public testing::Test {
 protected:
  Peer& peer(std::uint32_t rank) {
    while (peers_.size() <= rank) {
      peers_.emplace_back(make_name(0, static_cast<std::uint32_t>(peers_.size())), host_);
    }
    return peers_[rank];
  }
  [[nodiscard]] TrafficLog::PeerTotals row(std::uint32_t rank) {
    for (const TrafficLog::PeerTotals& each : traffic.totals().peers) {
      if (each.peer == &peer(rank)) return each;
    }
    return {};
  }

  TrafficLog traffic;

 private:
  std::string host_;
  std::deque<Peer> peers_;
};

}  // namespace roceway::protocol
