#include "mca/common/messages.h"

#include <unistd.h>

#include <array>
#include <cstring>
#include <future>
#include <memory>
#include <thread>

#include "mca/common/open_mpi.h"
#include "ompi/mca/rte/rte.h"
#include "opal/mca/pmix/pmix.h"

// Ranks draw lots through PMIx's name service. Each asks to be told when a key appears, and then
// publishes its rank under it. The server answers all who wait with the first entry that reaches
// it, and a latecomer with entries that are older than its own. So exactly one sees itself.
// Open MPI's own show_help would merge the messages too, but with PMIx 4.2 it now and then loses
// them.
namespace roceway::mca {
namespace {

// The launcher may be as unreachable as the peer. In doubt a rank speaks.
constexpr Duration kFatalPatience = 5s;
constexpr Duration kWarningPatience = 30s;

// Runs `start` with a promise for its callback, which owns that from then on.
template <typename Start>
std::future<bool> ask(Start start) {
  auto promise = std::make_unique<std::promise<bool>>();
  std::future<bool> answer = promise->get_future();
  if (start(promise.get()) != OPAL_SUCCESS) return {};
  static_cast<void>(promise.release());
  return answer;
}

void answer(void* promise, bool result) noexcept {
  const std::unique_ptr<std::promise<bool>> owner{static_cast<std::promise<bool>*>(promise)};
  owner->set_value(result);
}

// A list of one value.
class Entry {
 public:
  Entry(const char* key, opal_data_type_t type) {
    OBJ_CONSTRUCT(&list, opal_list_t);
    value->key = strdup(key);
    value->type = type;
    opal_list_append(&list, &value->super);
  }
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry() { OPAL_LIST_DESTRUCT(&list); }

  opal_list_t list{};
  opal_value_t* value = OBJ_NEW(opal_value_t);
};

// Whether the first entry under `key` is another rank's.
std::future<bool> await_first(std::string& key) {
  Entry wait{OPAL_PMIX_WAIT, OPAL_BOOL};
  wait.value->data.flag = true;
  return ask([&](void* promise) {
    std::array<char*, 2> keys{key.data(), nullptr};
    const auto on_found = [](int status, opal_list_t* found, void* argument) noexcept {
      if (status != OPAL_SUCCESS || found == nullptr || opal_list_is_empty(found)) {
        return answer(argument, false);
      }
      auto* const first = reinterpret_cast<opal_pmix_pdata_t*>(opal_list_get_first(found));
      answer(argument, first->value.data.uint32 != rank_of(own_name()));
    };
    return opal_pmix.lookup_nb(keys.data(), &wait.list, on_found, promise);
  });
}

std::future<bool> publish_rank(const std::string& key) {
  Entry rank{key.c_str(), OPAL_UINT32};
  rank.value->data.uint32 = rank_of(own_name());
  return ask([&](void* promise) {
    const auto on_done = [](int /*status*/, void* argument) noexcept { answer(argument, true); };
    return opal_pmix.publish_nb(&rank.list, on_done, promise);
  });
}

bool wins_the_lot(const char* topic, Duration patience) {
  if (job_size() == 1 || opal_pmix.lookup_nb == nullptr || opal_pmix.publish_nb == nullptr) {
    return true;
  }
  std::string key = "roceway." + std::to_string(job_of(own_name())) + '.' + topic;
  std::future<bool> lost = await_first(key);
  return !lost.valid() || !publish_rank(key).valid() ||
         lost.wait_for(patience) != std::future_status::ready || !lost.get();
}

}  // namespace

bool JobLog::is_first_with(const char* topic) { return wins_the_lot(topic, kWarningPatience); }

void end_job(const std::string& text) noexcept {
  // The winner speaks and ends the job. If that does not come about, this rank does.
  if (!wins_the_lot("fatal", kFatalPatience)) std::this_thread::sleep_for(3 * kFatalPatience);
  Log{LogLevel::kError}.error(text);
  ompi_rte_abort(1, nullptr);
  _exit(1);
}

}  // namespace roceway::mca
