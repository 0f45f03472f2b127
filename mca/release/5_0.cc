// Open MPI 5.0, which calls PMIx directly and has sessions.
#include <array>
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "mca/release/release.h"
#include "ompi/runtime/params.h"
#include "opal/mca/accelerator/base/base.h"
#include "opal/mca/pmix/pmix-internal.h"
#include "opal/util/show_help.h"

namespace roceway::mca::release {
namespace {

AbortHandler on_abort = nullptr;
IsOnGpu gpu_holds = nullptr;
MoveMemory gpu_move = nullptr;

// Nothing else on the way to PMIx_Abort can be replaced, but each such way starts with a message.
int show_help(const char* file, const char* topic, int wants_header, ...) {
  const std::string_view name{topic};
  if (name == "mpi-abort" || name.starts_with("mpi_errors_a")) on_abort(std::nullopt);
  va_list arguments;
  va_start(arguments, wants_header);
  const int result = opal_show_vhelp(file, topic, wants_header, arguments);
  va_end(arguments);
  return result;
}

}  // namespace

void fill_in(mca_pml_base_module_t& module) noexcept {
  module.pml_flags |= MCA_PML_BASE_FLAG_SUPPORTS_EXT_CID;
}

// The serial numbers that fit are those around zero in 32 bits: PRRTE counts down from the top.
bool has_context(const ompi_communicator_t& communicator) noexcept {
  if (OMPI_COMM_IS_GLOBAL_INDEX(&communicator)) return true;
  ompi_comm_extended_cid_t id = communicator.c_contextid;
  id.cid_sub.u8[kSubByte] = 0;
  const std::uint32_t centred = static_cast<std::uint32_t>(id.cid_base) + (1U << (kSerialBits - 1));
  return id.cid_sub.u64 == 0 && id.cid_base >> 32 == 0 && centred >> kSerialBits == 0;
}

// MPIX_Query_cuda_support() looks only at the name of the accelerator component that was chosen.
void offer_gpu_memory(IsOnGpu is_on_gpu, MoveMemory move) noexcept {
  auto& name = opal_accelerator_base_selected_component.base_version.mca_component_name;
  if (std::strcmp(name, "null") != 0) return;
  std::strncpy(name, "cuda", sizeof name - 1);
  gpu_holds = is_on_gpu;
  gpu_move = move;
  opal_accelerator.check_addr = [](const void* address, int* device, std::uint64_t* flags) {
    *device = MCA_ACCELERATOR_NO_DEVICE_ID;
    *flags = 0;
    return gpu_holds(address) ? 1 : 0;
  };
  opal_accelerator.mem_copy = opal_accelerator.mem_move =
      [](int /*to_device*/, int /*from_device*/, void* to, const void* from, std::size_t size,
         opal_accelerator_transfer_type_t /*direction*/) {
        gpu_move(to, from, size);
        return int{OPAL_SUCCESS};
      };
}

bool wants_fault_tolerance() noexcept {
#if OPAL_ENABLE_FT_MPI
  return ompi_ftmpi_enabled;
#else
  return false;
#endif
}

// MPI_Finalized speaks only of the world model, which a session may outlive or do without.
bool is_ending() noexcept { return ompi_instance_count == 0; }

void watch_aborts(AbortHandler handler) noexcept {
  on_abort = handler;
  opal_show_help = show_help;
}

int put(const char* key, Bytes value) noexcept {
  int result = PMIX_SUCCESS;
  OPAL_MODEX_SEND_STRING(result, PMIX_GLOBAL, key, value.data(), value.size());
  return opal_pmix_convert_status(result);
}

std::optional<std::vector<std::byte>> get(const opal_process_name_t& process, const char* key) {
  int result = PMIX_SUCCESS;
  std::uint8_t* data = nullptr;
  std::size_t size = 0;
  OPAL_MODEX_RECV_STRING(result, key, &process, &data, &size);
  const std::unique_ptr<std::uint8_t, decltype(&std::free)> owner{data, std::free};
  if (result != PMIX_SUCCESS) return std::nullopt;
  const Bytes value = std::as_bytes(std::span{data, size});
  return std::vector<std::byte>{value.begin(), value.end()};
}

std::string host_of(const ompi_proc_t& process) {
  const std::unique_ptr<char, decltype(&std::free)> name{opal_get_proc_hostname(&process.super),
                                                         std::free};
  return name != nullptr && std::strcmp(name.get(), "unknown") != 0 ? name.get() : "";
}

bool fence() noexcept {
  return opal_process_info.is_singleton || PMIx_Fence(nullptr, 0, nullptr, 0) == PMIX_SUCCESS;
}

bool await_value(const std::string& key, Answer& answer) noexcept {
  pmix_info_t wait{};
  PMIX_INFO_LOAD(&wait, PMIX_WAIT, nullptr, PMIX_BOOL);
  std::array<char*, 2> keys{const_cast<char*>(key.c_str()), nullptr};
  const auto on_found = [](pmix_status_t status, pmix_pdata_t* found, std::size_t count,
                           void* argument) noexcept {
    std::optional<std::uint32_t> value;
    if (status == PMIX_SUCCESS && count != 0) value = found->value.data.uint32;
    static_cast<Answer*>(argument)->give(value);
  };
  return PMIx_Lookup_nb(keys.data(), &wait, 1, on_found, &answer) == PMIX_SUCCESS;
}

bool publish_value(const std::string& key, std::uint32_t value) noexcept {
  pmix_info_t entry{};
  PMIX_INFO_LOAD(&entry, key.c_str(), &value, PMIX_UINT32);
  const auto on_done = [](pmix_status_t /*status*/, void* /*argument*/) noexcept {};
  return PMIx_Publish_nb(&entry, 1, on_done, nullptr) == PMIX_SUCCESS;
}

}  // namespace roceway::mca::release
