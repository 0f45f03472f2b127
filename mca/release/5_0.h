// Makes the headers of Open MPI 5.0 compile as C++, and defines the inline part of release.h.
#pragma once

#include <cstddef>
#include <cstdint>

#if OPAL_USE_C11_ATOMICS
#error "This Open MPI was built with --enable-c11-atomics, and its headers do not compile as C++."
#endif

// Debian installs none of the three headers that these macros name.
#if !__has_include(MCA_threads_mutex_base_include_HEADER)
#undef MCA_threads_base_include_HEADER
#undef MCA_threads_mutex_base_include_HEADER
#undef MCA_threads_tsd_base_include_HEADER
#define MCA_threads_base_include_HEADER "mca/release/5_0_threads.h"
#define MCA_threads_mutex_base_include_HEADER "mca/release/5_0_threads.h"
#define MCA_threads_tsd_base_include_HEADER "mca/release/5_0_threads.h"
#endif

// This header opens `extern "C"` twice, and closes it once.
#pragma push_macro("BEGIN_C_DECLS")
#pragma push_macro("END_C_DECLS")
#undef BEGIN_C_DECLS
#undef END_C_DECLS
#define BEGIN_C_DECLS
#define END_C_DECLS
extern "C" {
#include "opal/util/event.h"
}
#pragma pop_macro("BEGIN_C_DECLS")
#pragma pop_macro("END_C_DECLS")

extern "C" {  // This header does not say so itself, and nor does info_subscriber.h.
#include "opal/mca/base/mca_base_framework.h"
}

#include "opal/class/opal_hash_table.h"

// communicator.h relies on C's conversion from void* to void**.
inline int opal_hash_table_get_value_ptr(opal_hash_table_t* table, const void* key,
                                         std::size_t size, void* value) {
  return opal_hash_table_get_value_ptr(table, key, size, static_cast<void**>(value));
}

extern "C" {
#include "opal/util/info_subscriber.h"
}

#include "ompi/communicator/communicator.h"
#include "ompi/runtime/ompi_rte.h"

namespace roceway::mca::release {

inline constexpr int kPmlMinorVersion = 1;
inline constexpr int kCollMinorVersion = 4;
// mca/coll/han.h explains both constants.
inline constexpr bool kHanIsOnByDefault = true;
inline constexpr bool kHanMustStayOnTop = false;
using InfoText = const char*;

// A communicator that is made from a group has no parent on which its ranks could agree on an
// index. Its extended ID is a serial number from the launcher and, for an intercommunicator, one
// more byte. The two become a context above all indices.
inline constexpr unsigned kSerialBits = 23;
inline constexpr unsigned kSubByte = 3;

inline std::uint32_t context_of(const ompi_communicator_t& communicator) noexcept {
  if (OMPI_COMM_IS_GLOBAL_INDEX(&communicator)) [[likely]] {
    return communicator.c_index;
  }
  const ompi_comm_extended_cid_t& id = communicator.c_contextid;
  return 1U << 31 | static_cast<std::uint32_t>(id.cid_base) << 8 | id.cid_sub.u8[kSubByte];
}

}  // namespace roceway::mca::release
