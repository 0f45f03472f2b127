#include "fabric/survey/nic_counters.h"

#include <fnmatch.h>

#include <algorithm>
#include <functional>

#include "base/os/files.h"
#include "fabric/ethtool.h"

namespace roceway::fabric {
namespace {

using Found = std::function<void(const std::string& name, std::uint64_t value)>;

// The counters' names in mlx5, irdma, bnxt_re, qedr and rxe.
constexpr std::array kLoss{
    "rx_dropped",       "rx_missed_errors",      "rx_errors",          "tx_dropped",
    "out_of_sequence",  "packet_seq_err",        "out_of_buffer",      "local_ack_timeout_err",
    "roce_adp_retrans", "rx_prio[0-7]_discards", "rx_discards_phy",    "ip[46]InDiscards",
    "rx_dropped.nic",   "to_retransmits",        "seq_err_naks_rcvd",  "oos_drop_count",
    "rx_roce_discards", "max_retry_exceeded",    "rx_stat_discard",    "brb_discards",
    "rcvd_seq_err",     "out_of_seq_request",    "retry_exceeded_err", "completer_retry_err"};
constexpr std::array kPause{
    "[rt]x_prio[0-7]_pause", "[rt]x_pause_ctrl_phy", "[rt]x_priority_[0-7]_xoff.nic",
    "link_xoff_[rt]x.nic",   "[rt]x_pfc_frames",     "[rt]x_pause_frames"};
constexpr std::array kEcn{"np_ecn_marked_roce_packets",
                          "np_cnp_sent",
                          "rp_cnp_handled",
                          "rp_cnp_ignored",
                          "RxECNMrkd",
                          "cnpSent",
                          "cnpHandled",
                          "cnpIgnored",
                          "rx_ecn_marked_pkts",
                          "[rt]x_cnp_pkts"};

bool matches(std::span<const char* const> patterns, const std::string& name) noexcept {
  return std::any_of(patterns.begin(), patterns.end(), [&name](const char* pattern) {
    return fnmatch(pattern, name.c_str(), 0) == 0;
  });
}

void read_rdma_counters(const std::string& interface, const std::string& folder,
                        const Found& found) {
  for (const std::string& device : list_folder(folder)) {
    const std::string ports = folder + '/' + device + "/ports/";
    for (const std::string& port : list_folder(ports)) {
      if (read_line(ports + port + "/gid_attrs/ndevs/0") != interface) continue;
      const std::string counters = ports + port + "/hw_counters/";
      for (const std::string& name : list_folder(counters)) {
        // Reading a counter may be a slow call to the firmware.
        if (kind_of_counter(name) == nullptr) continue;
        if (const auto value = read_number(counters + name)) found(name, *value);
      }
    }
  }
}

}  // namespace

const char* kind_of_counter(const std::string& name) noexcept {
  if (matches(kLoss, name)) return "loss";
  if (matches(kPause, name)) return "pause";
  return matches(kEcn, name) ? "ecn" : nullptr;
}

std::vector<NicCounter> read_nic_counters(const netlink::Interface& link,
                                          const std::string& rdma_folder) {
  std::vector<NicCounter> counters;
  const Found found = [&](const std::string& name, std::uint64_t value) {
    const char* const kind = kind_of_counter(name);
    const auto same = [&name](const NicCounter& known) { return known.name == name; };
    if (kind != nullptr && std::none_of(counters.begin(), counters.end(), same)) {
      counters.push_back({link.name, name, kind, value});
    }
  };
  found("rx_dropped", link.rx_dropped);
  found("rx_missed_errors", link.rx_missed);
  found("rx_errors", link.rx_errors);
  found("tx_dropped", link.tx_dropped);
  for (const auto& [name, value] : read_driver_counters(link.name)) found(name, value);
  read_rdma_counters(link.name, rdma_folder, found);
  return counters;
}

}  // namespace roceway::fabric
