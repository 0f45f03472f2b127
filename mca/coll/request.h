// A collective as an Open MPI request.
#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "mca/common/prelude.h"

#include "collective/execution.h"
#include "collective/free_list.h"
#include "mca/coll/staging.h"
#include "ompi/communicator/communicator.h"
#include "ompi/request/request.h"

namespace roceway::mca {

// Open MPI's bindings take the request of any nonblocking collective for an
// ompi_coll_base_nbc_request_t, in which they note what they hold on to. Debian does not install
// all that its header includes, so this has room for it instead: 4 words in 4.1, and 12 in 5.0.
struct NbcRequest {
  ompi_request_t super;
  std::array<void*, 16> notes;
};

class CollectiveRequest final : private NbcRequest,
                                public collective::Execution,
                                public collective::FreeListEntry {
 public:
  enum class Form : std::uint8_t { kBlocking, kNonblocking, kPersistent };

  CollectiveRequest() noexcept;

  // Throws std::bad_alloc. The caller describes the collective, and then calls address().
  [[nodiscard]] static CollectiveRequest& make(ompi_communicator_t* communicator, Form form);
  static void clear_free_list() noexcept;

  // Throws std::bad_alloc.
  void address(int tag);
  // For a blocking call. Returns its error code.
  [[nodiscard]] int run_and_release() noexcept;
  // For the others. A nonblocking one is started.
  [[nodiscard]] ompi_request_t* hand_to_program() noexcept;
  // Lets go of it for the program, or for the worker.
  void release() noexcept;
  // The worker has given it back. `at_once` means that nobody can be waiting yet.
  void complete(bool at_once) noexcept;

  [[nodiscard]] std::size_t footprint() const noexcept override;
  void shrink() noexcept override;

  Staging input;
  Staging output;
  std::vector<collective::Block> blocks;
  collective::Kernel kernel = nullptr;

 private:
  [[nodiscard]] static CollectiveRequest& of(ompi_request_t* request) noexcept {
    return static_cast<CollectiveRequest&>(*reinterpret_cast<NbcRequest*>(request));
  }
  void start() noexcept;
  [[nodiscard]] bool post() noexcept;
  [[nodiscard]] int finish() noexcept;

  std::atomic<int> holders_{0};
};

}  // namespace roceway::mca
