#include "mca/common/messages.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <future>
#include <memory>
#include <optional>
#include <thread>

#include "mca/common/open_mpi.h"
#include "ompi/mca/rte/rte.h"
#include "opal/mca/pmix/pmix.h"

// Ranks draw lots through PMIx's name service: each publishes under one key, and the one whose
// entry it then shows speaks. Open MPI's own show_help would merge the messages too, but with
// PMIx 4.2 it now and then loses them.
namespace roceway::mca {
namespace {

// The launcher may be as unreachable as the peer. In doubt a rank speaks.
constexpr Duration kFatalPatience = 2s;
constexpr Duration kWarningPatience = 10s;

// Runs `start` with a promise for its callback, which owns that from then on.
template <typename Result, typename Start>
std::optional<Result> ask(Duration patience, Start start) {
  auto promise = std::make_unique<std::promise<Result>>();
  std::future<Result> answer = promise->get_future();
  if (start(promise.get()) != OPAL_SUCCESS) return std::nullopt;
  static_cast<void>(promise.release());
  if (answer.wait_for(patience) != std::future_status::ready) return std::nullopt;
  return answer.get();
}

template <typename Result>
void answer(void* promise, Result result) noexcept {
  const std::unique_ptr<std::promise<Result>> owner{static_cast<std::promise<Result>*>(promise)};
  owner->set_value(result);
}

constexpr std::uint32_t kNobody = ~std::uint32_t{0};

std::optional<std::uint32_t> look_up(std::string key, Duration patience) {
  return ask<std::uint32_t>(patience, [&key](void* promise) {
    std::array<char*, 2> keys{key.data(), nullptr};
    const auto on_found = [](int status, opal_list_t* found, void* argument) noexcept {
      const bool any = status == OPAL_SUCCESS && found != nullptr && !opal_list_is_empty(found);
      auto* const first =
          any ? reinterpret_cast<opal_pmix_pdata_t*>(opal_list_get_first(found)) : nullptr;
      answer(argument, first != nullptr ? first->value.data.uint32 : kNobody);
    };
    return opal_pmix.lookup_nb(keys.data(), nullptr, on_found, promise);
  });
}

bool publish(const std::string& key, std::uint32_t rank, Duration patience) {
  opal_list_t entries;
  OBJ_CONSTRUCT(&entries, opal_list_t);
  opal_value_t* const entry = OBJ_NEW(opal_value_t);
  entry->key = strdup(key.c_str());
  entry->type = OPAL_UINT32;
  entry->data.uint32 = rank;
  opal_list_append(&entries, &entry->super);
  const auto status = ask<int>(patience, [&entries](void* promise) {
    return opal_pmix.publish_nb(
        &entries, [](int result, void* argument) noexcept { answer(argument, result); }, promise);
  });
  OPAL_LIST_DESTRUCT(&entries);
  return status.has_value();
}

bool wins_the_lot(const char* topic, Duration patience) {
  if (job_size() == 1 || opal_pmix.lookup_nb == nullptr || opal_pmix.publish_nb == nullptr) {
    return true;
  }
  const std::uint32_t rank = rank_of(own_name());
  const std::string key = "roceway." + std::to_string(job_of(own_name())) + '.' + topic;
  const Instant start = std::chrono::steady_clock::now();
  auto winner = look_up(key, patience);
  if (winner && *winner != kNobody) return false;
  if (winner && publish(key, rank, patience)) {
    // Of several entries PMIx 4.2 shows the last. So all who found none must have published first.
    const Duration taken = std::chrono::steady_clock::now() - start;
    std::this_thread::sleep_for(std::min<Duration>(200ms + 4 * taken, patience));
    winner = look_up(key, patience);
  }
  if (!winner || *winner == kNobody) return true;
  // One that was slow to publish is the last too, though another may have spoken by then.
  if (*winner != rank || look_up(key + ".said", patience).value_or(kNobody) != kNobody)
    return false;
  publish(key + ".said", rank, patience);
  return true;
}

}  // namespace

bool JobLog::is_first_with(const char* topic) { return wins_the_lot(topic, kWarningPatience); }

void end_job(const std::string& text) noexcept {
  if (wins_the_lot("fatal", kFatalPatience)) {
    Log{LogLevel::kError}.error(text);
  } else {
    std::this_thread::sleep_for(2 * kFatalPatience);  // For the other to speak and end the job.
  }
  ompi_rte_abort(1, nullptr);
  _exit(1);
}

}  // namespace roceway::mca
