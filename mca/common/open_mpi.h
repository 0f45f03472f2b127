// What Roceway's components need of Open MPI's runtime.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mca/common/prelude.h"

#include "base/bytes.h"

#include "ompi/proc/proc.h"
#include "protocol/peer/worker_address.h"

namespace roceway::mca {

[[nodiscard]] protocol::Name own_name() noexcept;
[[nodiscard]] std::size_t job_size() noexcept;

// Worker addresses travel through Open MPI's modex, since a site's build may embed a PMIx of its
// own. Publishing and fetching throw Error.
void publish_address(Bytes address);
[[nodiscard]] std::vector<std::byte> fetch_address(const ompi_proc_t& process);
// The worker address of a rank of this job, if it has published one. Any thread may call this.
[[nodiscard]] std::optional<std::vector<std::byte>> find_address(std::uint32_t rank);

}  // namespace roceway::mca
