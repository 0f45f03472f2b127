// A collective as an Open MPI request.
#pragma once

#include <vector>

#include "mca/common/prelude.h"

#include "collective/execution.h"
#include "collective/free_list.h"
#include "mca/coll/nbc_request.h"
#include "mca/coll/staging.h"

namespace roceway::mca {

class CollectiveRequest final : public NbcRequest<CollectiveRequest>,
                                public collective::Execution,
                                public collective::FreeListEntry {
 public:
  enum class Form : std::uint8_t { kBlocking, kNonblocking, kPersistent };

  // Throws std::bad_alloc. The caller describes the collective, and then calls address().
  [[nodiscard]] static CollectiveRequest& make(ompi_communicator_t* communicator, Form form);
  static void clear_free_list() noexcept;

  // Throws std::bad_alloc.
  void address(int tag);
  // For a blocking call. Returns its error code.
  [[nodiscard]] int run_and_release() noexcept;
  // For the others. A nonblocking one is started.
  [[nodiscard]] ompi_request_t* hand_to_program() noexcept;
  // Always returns OMPI_SUCCESS: an error is reported when the request completes.
  int start() noexcept;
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
  [[nodiscard]] bool post() noexcept;
  [[nodiscard]] int finish() noexcept;
};

}  // namespace roceway::mca
