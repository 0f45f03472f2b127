// Makes the headers of Open MPI 4.1 compile as C++, and defines the inline part of release.h.
#pragma once

#include <cstdint>

#include "opal/threads/thread_usage.h"

// As it stands, this macro relies on C's conversion from void* to void**.
#undef OPAL_ATOMIC_COMPARE_EXCHANGE_STRONG_PTR
#define OPAL_ATOMIC_COMPARE_EXCHANGE_STRONG_PTR(word, expected, desired)                        \
  opal_thread_compare_exchange_strong_ptr(reinterpret_cast<volatile intptr_t*>(word), expected, \
                                          desired)

extern "C" {  // These headers do not say so themselves.
#include "opal/mca/base/mca_base_framework.h"
#include "opal/util/info_subscriber.h"
}

#include "ompi/communicator/communicator.h"
#include "ompi/mca/rte/rte.h"

namespace roceway::mca::release {

inline constexpr int kPmlMinorVersion = 0;
inline constexpr int kCollMinorVersion = 0;
// mca/coll/han.h explains both constants.
inline constexpr bool kHanIsOnByDefault = false;
inline constexpr bool kHanMustStayOnTop = true;
using InfoText = char*;

inline std::uint32_t context_of(const ompi_communicator_t& communicator) noexcept {
  return communicator.c_contextid;
}

}  // namespace roceway::mca::release
