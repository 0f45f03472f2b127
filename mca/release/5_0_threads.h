// What the inline functions of Open MPI 5.0 expect of its component for POSIX threads.
#pragma once

#include <pthread.h>
#include <sched.h>

#include <cerrno>

#include "opal/constants.h"

using opal_thread_internal_mutex_t = pthread_mutex_t;
using opal_thread_internal_cond_t = pthread_cond_t;
using opal_tsd_key_t = pthread_key_t;

#define OPAL_THREAD_INTERNAL_MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER
#define OPAL_THREAD_INTERNAL_RECURSIVE_MUTEX_INITIALIZER PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP
#define OPAL_THREAD_INTERNAL_COND_INITIALIZER PTHREAD_COND_INITIALIZER

#define opal_thread_internal_mutex_lock pthread_mutex_lock
#define opal_thread_internal_mutex_unlock pthread_mutex_unlock
#define opal_thread_internal_mutex_destroy pthread_mutex_destroy
#define opal_thread_internal_mutex_trylock(mutex) (pthread_mutex_trylock(mutex) != 0)
#define opal_thread_internal_cond_init(condition) pthread_cond_init(condition, nullptr)
#define opal_thread_internal_cond_signal pthread_cond_signal
#define opal_thread_internal_cond_destroy pthread_cond_destroy

static inline void opal_thread_internal_mutex_init(pthread_mutex_t* mutex, bool recursive) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  if (recursive) pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
  pthread_mutex_init(mutex, &attributes);
  pthread_mutexattr_destroy(&attributes);
}

static inline void opal_thread_yield() { sched_yield(); }

static inline int opal_tsd_get(pthread_key_t key, void** value) {
  *value = pthread_getspecific(key);
  return OPAL_SUCCESS;
}
