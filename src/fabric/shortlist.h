// Which of a host's addresses its peers are told of, and in what order. Only few fit in what a rank
// publishes, and an address that a peer has not been told of is of no use.
#pragma once

#include <span>
#include <vector>

#include "fabric/rail.h"

namespace roceway::fabric {

// The bytes that an introduction has for contacts, and what a contact takes beside its IP address.
inline constexpr std::size_t kRoomForContacts = 184;
inline constexpr std::size_t kContactOverhead = 4;

// The indexes into `rails`, which has the most promising first, in the order in which peers are to
// be told. Each interface has one address before any has two, and doubtful rails come last. But an
// address that is in use is among the first two, which are always published.
[[nodiscard]] std::vector<std::size_t> order_of_publication(std::span<const Rail> rails);

// The rails that fit in an introduction, in their order in `rails`.
[[nodiscard]] std::vector<Rail> shortlist(std::span<const Rail> rails);

}  // namespace roceway::fabric
