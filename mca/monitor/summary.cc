#include "mca/monitor/summary.h"

#include <algorithm>
#include <cstdio>

#include "mca/common/open_mpi.h"
#include "mca/common/parameters.h"
#include "statistics/segment.h"

namespace roceway::mca {
namespace {

constexpr std::uint32_t kContext = ~std::uint32_t{0};  // No communicator has this context.
// How long rank 0 waits for the counters. All ranks have drained, so what they sent has been
// acknowledged, but for the rare message that had no credit.
constexpr Duration kArrivalTimeout = 1s;

// The tag is the layout's fingerprint, so that the counters of another build are not misread.
std::int32_t tag() noexcept {
  return static_cast<std::int32_t>(statistics::Header::own().fingerprint >> 1);
}

void prepare(protocol::Request& request, std::vector<std::uint64_t>& words, std::int32_t source) {
  words.resize(counter_table().size() + 2);
  const MutableBytes bytes = std::as_writable_bytes(std::span{words});
  request.envelope = {kContext, source, tag()};
  request.payload = {bytes.data(), bytes.size()};
  request.caller_polls = true;
}

statistics::RankValues decode(std::int32_t rank, std::span<const std::uint64_t> words) {
  statistics::Values values;
  const std::size_t count = values.numbers.size();
  std::copy_n(words.begin(), count, values.numbers.begin());
  return {static_cast<std::uint32_t>(rank), values, {words[count], words[count + 1]}};
}

}  // namespace

void Summary::start(protocol::Worker& worker, protocol::Peer& first_rank) {
  const statistics::TimeSpent time =
      publisher().segment().times.spent(std::chrono::steady_clock::now());
  own_.words = statistics::Values{counters()}.numbers;
  own_.words.insert(own_.words.end(), {time.running, time.waiting});
  if (const std::uint32_t rank = rank_of(own_name()); rank != 0) {
    prepare(own_.request, own_.words, static_cast<std::int32_t>(rank));
    own_.request.peer = &first_rank;
    static_cast<void>(worker.post(own_.request));
    return;
  }
  while (others_.size() + 1 < job_size()) {
    auto& [receive, words] = others_.emplace_back();
    prepare(receive, words, protocol::kAny);
    if (worker.post(receive)) receive.caller_polls = false;
  }
}

void Summary::finish(protocol::Worker& worker) {
  if (rank_of(own_name()) != 0) return;
  const auto is_open = [](const auto& message) { return message.request.caller_polls; };
  const Instant deadline = std::chrono::steady_clock::now() + kArrivalTimeout;
  do {
    List<protocol::Request> finished;
    worker.progress(finished);
    while (protocol::Request* const request = finished.pop_front()) request->caller_polls = false;
  } while (std::any_of(others_.begin(), others_.end(), is_open) &&
           std::chrono::steady_clock::now() < deadline);

  std::vector<statistics::RankValues> ranks{decode(0, own_.words)};
  for (const auto& message : others_) {
    if (is_open(message)) continue;
    ranks.push_back(decode(message.request.envelope.source, message.words));
  }
  std::fputs(statistics::summarize(ranks, job_size()).c_str(), stderr);
}

}  // namespace roceway::mca
