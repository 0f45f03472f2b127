// Open MPI 4.1, which wraps PMIx in a framework of its own.
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <future>
#include <memory>
#include <thread>

#include "base/os/background_thread.h"
#include "mca/release/release.h"
#include "opal/mca/pmix/pmix.h"

namespace roceway::mca::release {
namespace {

// A list of one value.
class Entry {
 public:
  Entry(const char* key, opal_data_type_t type) noexcept {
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

std::optional<std::uint32_t> look_up(const std::string& key, std::promise<void>& asking) {
  Entry wait{OPAL_PMIX_WAIT, OPAL_BOOL};
  wait.value->data.flag = true;
  opal_list_t wanted;
  OBJ_CONSTRUCT(&wanted, opal_list_t);
  opal_pmix_pdata_t* const entry = OBJ_NEW(opal_pmix_pdata_t);
  entry->value.key = strdup(key.c_str());
  opal_list_append(&wanted, &entry->super);
  asking.set_value();
  const bool found =
      opal_pmix.lookup(&wanted, &wait.list) == OPAL_SUCCESS && entry->value.type == OPAL_UINT32;
  const std::uint32_t value = found ? entry->value.data.uint32 : 0;
  OPAL_LIST_DESTRUCT(&wanted);
  return found ? std::optional{value} : std::nullopt;
}

}  // namespace

void fill_in(mca_pml_base_module_t& /*module*/) noexcept {}

bool has_context(const ompi_communicator_t& /*communicator*/) noexcept { return true; }

// All of this release's support for GPUs is settled when it is compiled.
void offer_gpu_memory(IsOnGpu /*is_on_gpu*/, MoveMemory /*move*/) noexcept {}

bool wants_fault_tolerance() noexcept { return false; }

bool is_ending() noexcept {
  int finalized = 0;
  PMPI_Finalized(&finalized);
  return finalized != 0;
}

void watch_aborts(AbortHandler handler) noexcept {
  static const AbortHandler on_abort = handler;
  static const auto stock_abort = opal_pmix.abort;
  if (stock_abort == nullptr) return;
  opal_pmix.abort = [](int status, const char* message, opal_list_t* processes) {
    on_abort(status);
    return stock_abort(status, message, processes);
  };
}

int put(const char* key, Bytes value) noexcept {
  int result = OPAL_SUCCESS;
  OPAL_MODEX_SEND_STRING(result, OPAL_PMIX_GLOBAL, const_cast<char*>(key), value.data(),
                         static_cast<std::int32_t>(value.size()));
  return result;
}

std::optional<std::vector<std::byte>> get(const opal_process_name_t& process, const char* key) {
  int result = OPAL_SUCCESS;
  std::uint8_t* data = nullptr;
  std::size_t size = 0;
  OPAL_MODEX_RECV_STRING(result, key, &process, &data, &size);
  const std::unique_ptr<std::uint8_t, decltype(&std::free)> owner{data, std::free};
  if (result != OPAL_SUCCESS) return std::nullopt;
  const Bytes value = std::as_bytes(std::span{data, size});
  return std::vector<std::byte>{value.begin(), value.end()};
}

std::string host_of(const ompi_proc_t& process) {
  return process.super.proc_hostname != nullptr ? process.super.proc_hostname : "";
}

bool fence() noexcept { return opal_pmix.fence(nullptr, 0) == OPAL_SUCCESS; }

// Open MPI's lookup_nb() hands its callback a status that was never set, so a thread has to block.
// That thread's question must reach the server before what the caller publishes next, so the thread
// gets a head start.
bool await_value(const std::string& key, Answer& answer) noexcept {
  constexpr std::chrono::milliseconds kHeadStart{250};
  if (opal_pmix.lookup == nullptr) return false;
  try {
    const auto asking = std::make_shared<std::promise<void>>();
    const std::future<void> started = asking->get_future();
    start_background_thread([key, &answer, asking] {
      answer.give(look_up(key, *asking));
    }).detach();
    started.wait();
    std::this_thread::sleep_for(kHeadStart);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

bool publish_value(const std::string& key, std::uint32_t value) noexcept {
  Entry entry{key.c_str(), OPAL_UINT32};
  entry.value->data.uint32 = value;
  const auto on_done = [](int /*status*/, void* /*argument*/) noexcept {};
  return opal_pmix.publish_nb != nullptr &&
         opal_pmix.publish_nb(&entry.list, on_done, nullptr) == OPAL_SUCCESS;
}

}  // namespace roceway::mca::release
