// Comes before any header of Open MPI's, and makes those compile as C++.
#pragma once

// clang-format off
#include "ompi_config.h"
#include "opal/threads/thread_usage.h"
// clang-format on

// As it stands, this macro relies on C's conversion from void* to void**.
#undef OPAL_ATOMIC_COMPARE_EXCHANGE_STRONG_PTR
#define OPAL_ATOMIC_COMPARE_EXCHANGE_STRONG_PTR(word, expected, desired)                        \
  opal_thread_compare_exchange_strong_ptr(reinterpret_cast<volatile intptr_t*>(word), expected, \
                                          desired)
