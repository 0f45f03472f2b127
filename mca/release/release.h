// All that differs between the releases of Open MPI. This folder has a header and a source for
// each, and no file outside it asks which release it is built for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "mca/common/prelude.h"

#include "base/bytes.h"
#include "ompi/mca/pml/pml.h"

namespace roceway::mca::release {

// The release's header has its constants, InfoText for the callbacks of info keys, and
// context_of(): the number under which all ranks of a communicator match its messages.

// Sets what only this release's PMLs have.
void fill_in(mca_pml_base_module_t& module) noexcept;
// Whether context_of() gives a number that no other communicator has.
[[nodiscard]] bool has_context(const ompi_communicator_t& communicator) noexcept;
// Whether the job has asked for ULFM, MPI's fault tolerance.
[[nodiscard]] bool wants_fault_tolerance() noexcept;
// Whether MPI is ending, so that a handle that is freed now is one that the program has left.
[[nodiscard]] bool is_ending() noexcept;

// Has `handler` called before MPI_Abort, or an error in an MPI call, ends the job. The handler gets
// the error code where that is known.
using AbortHandler = void (*)(std::optional<int> status) noexcept;
void watch_aborts(AbortHandler handler) noexcept;

// Where Open MPI allows it and has no support of its own, it learns to copy a GPU's memory with
// these two functions, and MPIX_Query_cuda_support() says yes.
using IsOnGpu = bool (*)(const void* address) noexcept;
using MoveMemory = void (*)(void* to, const void* from, std::size_t size) noexcept;
void offer_gpu_memory(IsOnGpu is_on_gpu, MoveMemory move) noexcept;

// put() and get() use the modex of Open MPI's own PMIx, since a site's build may embed one. put()
// returns Open MPI's error code.
[[nodiscard]] int put(const char* key, Bytes value) noexcept;
[[nodiscard]] std::optional<std::vector<std::byte>> get(const opal_process_name_t& process,
                                                        const char* key);
// The name of a process's host, or an empty string if it is not known.
[[nodiscard]] std::string host_of(const ompi_proc_t& process);
// Returns whether all ranks of the job have arrived. A launcher may give up before that.
[[nodiscard]] bool fence() noexcept;

// PMIx's name service. Neither await_value() nor publish_value() waits for the server, and each
// returns whether its operation has started.
class Answer {
 public:
  virtual ~Answer() = default;
  virtual void give(std::optional<std::uint32_t> value) noexcept = 0;
};
// Answers on another thread with the first value under `key`, once there is one.
[[nodiscard]] bool await_value(const std::string& key, Answer& answer) noexcept;
[[nodiscard]] bool publish_value(const std::string& key, std::uint32_t value) noexcept;

}  // namespace roceway::mca::release
