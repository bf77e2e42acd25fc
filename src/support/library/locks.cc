// Mutexes among the items of one launch, as spin locks. An unlocked one has glibc's bytes, all zero. The host
// holds the real ones meanwhile (format/waiting.hpp).
#include <pthread.h>

#include <atomic>
#include <cerrno>

#include "support/library/state.hpp"
#include "support/primitives.hpp"

namespace {

using ferry::abi::LockRecord;

constexpr int held_by_item = ferry::abi::library_lock_value(1);
constexpr unsigned held_by_writer = ferry::abi::library_lock_value(2);

int owner_number() { return static_cast<int>(ferry_device_thread()->item % 0x7FFFFFFF) + 1; }

// glibc keeps a mutex's type in the low bits of its kind, and of its attributes. Each has flags above those.
constexpr int type_bits = 3;
constexpr int kind_is_robust_or_has_priority = 0x70;
constexpr int kind_is_shared = 0x80;
constexpr int attribute_is_robust_or_has_priority = 0x70000000;

int& word_of(pthread_mutexattr_t* attributes) { return attributes->__align; }

int type_of(const pthread_mutex_t* mutex) { return mutex->__data.__kind & type_bits; }

bool has_owner(const pthread_mutex_t* mutex) {
  return type_of(mutex) == PTHREAD_MUTEX_RECURSIVE || type_of(mutex) == PTHREAD_MUTEX_ERRORCHECK;
}

bool is_mine(pthread_mutex_t* mutex) {
  return std::atomic_ref(mutex->__data.__lock) == held_by_item &&
         std::atomic_ref(mutex->__data.__owner) == owner_number();
}

}  // namespace

extern "C" {

int pthread_mutexattr_init(pthread_mutexattr_t* attributes) noexcept { return word_of(attributes) = 0; }
int pthread_mutexattr_destroy(pthread_mutexattr_t*) noexcept { return 0; }

int pthread_mutexattr_settype(pthread_mutexattr_t* attributes, int type) noexcept {
  if ((type & ~type_bits) != 0) return EINVAL;
  word_of(attributes) = (word_of(attributes) & ~type_bits) | type;
  return 0;
}

int pthread_mutex_init(pthread_mutex_t* mutex, const pthread_mutexattr_t* attributes) noexcept {
  const int wanted = attributes != nullptr ? attributes->__align : 0;
  if ((wanted & attribute_is_robust_or_has_priority) != 0)
    ferry_device_decline(ferry::abi::Lack::mutex_attributes);
  *mutex = PTHREAD_MUTEX_INITIALIZER;
  mutex->__data.__kind = (wanted & type_bits) | (wanted < 0 ? kind_is_shared : 0);
  return 0;
}
int pthread_mutex_destroy(pthread_mutex_t*) noexcept { return 0; }

int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  auto& state = mutex->__data;
  if ((state.__kind & kind_is_robust_or_has_priority) != 0)
    ferry_device_decline(ferry::abi::Lack::mutex_attributes);
  const bool is_recursive = type_of(mutex) == PTHREAD_MUTEX_RECURSIVE;
  int seen = 0;
  if (std::atomic_ref(state.__lock).compare_exchange_strong(seen, held_by_item)) {
    ferry_device_note_lock(mutex, LockRecord::mutex);
    if (has_owner(mutex)) std::atomic_ref(state.__owner) = owner_number();
  } else {
    // The device has only a copy, in which a host thread's lock would never be released.
    if (seen != held_by_item) ferry_device_ask_for_lock(mutex, LockRecord::mutex);
    if (!is_recursive || !is_mine(mutex)) return EBUSY;
  }
  if (is_recursive) ++state.__count;
  return 0;
}

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  if (type_of(mutex) == PTHREAD_MUTEX_ERRORCHECK && is_mine(mutex)) return EDEADLK;
  while (pthread_mutex_trylock(mutex) != 0) {
  }
  return 0;
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  auto& state = mutex->__data;
  if (has_owner(mutex)) {
    if (!is_mine(mutex)) return EPERM;
    if (type_of(mutex) == PTHREAD_MUTEX_RECURSIVE && --state.__count != 0) return 0;
    std::atomic_ref(state.__owner) = 0;
  }
  std::atomic_ref(state.__lock) = 0;
  return 0;
}

// Items count their readers in a word that glibc leaves as padding.
int pthread_rwlock_tryrdlock(pthread_rwlock_t* lock) noexcept {
  if (std::atomic_ref(lock->__data.__cur_writer) != 0)
    ferry_device_ask_for_lock(lock, LockRecord::for_reading);
  ferry_device_note_lock(lock, LockRecord::for_reading);
  const std::atomic_ref readers(lock->__data.__pad3);
  for (unsigned seen = readers; seen != held_by_writer;) {
    if (readers.compare_exchange_strong(seen, seen + 1)) return 0;
  }
  return EBUSY;
}

int pthread_rwlock_trywrlock(pthread_rwlock_t* lock) noexcept {
  constexpr unsigned flag_bits = 3;  // glibc counts the host's readers above these
  if (std::atomic_ref(lock->__data.__cur_writer) != 0 ||
      std::atomic_ref(lock->__data.__readers) >> flag_bits != 0)
    ferry_device_ask_for_lock(lock, LockRecord::for_writing);
  ferry_device_note_lock(lock, LockRecord::for_writing);
  unsigned seen = 0;
  return std::atomic_ref(lock->__data.__pad3).compare_exchange_strong(seen, held_by_writer) ? 0 : EBUSY;
}

int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
  while (pthread_rwlock_tryrdlock(lock) != 0) {
  }
  return 0;
}

int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept {
  while (pthread_rwlock_trywrlock(lock) != 0) {
  }
  return 0;
}

int pthread_rwlock_unlock(pthread_rwlock_t* lock) noexcept {
  const std::atomic_ref readers(lock->__data.__pad3);
  readers -= readers == held_by_writer ? held_by_writer : 1;
  return 0;
}

int pthread_once(pthread_once_t* flag, void (*initialise)()) {
  // glibc's values: odd while a host thread is at work, and 2 afterwards.
  constexpr int done = 2;
  constexpr int begun_by_item = ferry::abi::library_lock_value(4);
  const std::atomic_ref state(*flag);
  for (int seen = state; seen != 0 || !state.compare_exchange_strong(seen, begun_by_item); seen = state) {
    if (seen == done) return 0;
    if (seen % 2 != 0) ferry_device_raise();
  }
  try {
    initialise();
  } catch (...) {
    state = 0;
    throw;
  }
  state = done;
  return 0;
}

void __once_proxy() { ferry_library_state()->once_call(); }

int sched_yield() noexcept { return 0; }
}
