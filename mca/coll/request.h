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

  // The caller fills in the buffers and the schedule, and then calls address(). Throws
  // std::bad_alloc.
  [[nodiscard]] static CollectiveRequest& make(ompi_communicator_t* communicator, Form form);
  static void clear_free_list() noexcept;

  // Sets the tag, and binds the schedule to its buffers and peers. Throws std::bad_alloc.
  void address(int tag);
  // Runs a blocking call to its end, and returns its error code.
  [[nodiscard]] int run_and_release() noexcept;
  // Returns the handle of a nonblocking or persistent call. A nonblocking call is started first.
  [[nodiscard]] ompi_request_t* hand_to_program() noexcept;
  // Always returns OMPI_SUCCESS: an error is reported when the request completes.
  int start() noexcept;
  // Drops the reference of the program, or that of the worker.
  void release() noexcept;
  // Called when the worker has finished the schedule. `at_once` means that nobody can be waiting
  // yet.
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
