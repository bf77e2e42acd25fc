#include "runtime/gpu/transaction/deferred_log.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <cstring>

#include "format/deferred.hpp"
#include "runtime/gpu/transaction/print.hpp"

namespace ferry::runtime {
namespace {

using abi::Deferred;
using Record = std::span<const std::byte>;

void for_each_record(Record log, const auto& visit) {
  for (abi::DeferredHeader header{}; log.size() >= sizeof header;) {
    std::memcpy(&header, log.data(), sizeof header);
    visit(header.kind, log.subspan(sizeof header, header.bytes));
    log = log.subspan(sizeof header + ((header.bytes + 7) & ~7U));
  }
}

template <class Pointer>
Pointer word(Record record, std::size_t index) {
  Pointer pointer{};
  std::memcpy(&pointer, &record[8 * index], 8);
  return pointer;
}

__cxxabiv1::__guard* guard_at(abi::Address address) {
  return reinterpret_cast<__cxxabiv1::__guard*>(address);
}

}  // namespace

DeferredLog::~DeferredLog() {
  for (const abi::Address guard : held_guards_) __cxxabiv1::__cxa_guard_abort(guard_at(guard));
}

std::vector<abi::LockRecord> DeferredLog::locks() const {
  std::vector<abi::LockRecord> locks;
  for_each_record(records_, [&](Deferred kind, Record record) {
    if (kind == Deferred::lock) std::memcpy(&locks.emplace_back(), record.data(), sizeof(abi::LockRecord));
  });
  return locks;
}

bool DeferredLog::acquire_statics(Changes& changes) {
  bool acquired = true;
  for_each_record(records_, [&](Deferred kind, Record record) {
    if (kind != Deferred::initialised_static || !acquired) return;
    const auto guard = word<abi::Address>(record, 0);
    acquired = __cxxabiv1::__cxa_guard_acquire(guard_at(guard)) != 0;
    if (acquired) held_guards_.push_back(guard);
    changes.discard({guard, guard + 8});
  });
  return acquired;
}

void DeferredLog::replay() {
  for (const abi::Address guard : held_guards_) __cxxabiv1::__cxa_guard_release(guard_at(guard));
  held_guards_.clear();
  for_each_record(records_, [](Deferred kind, Record record) {
    switch (kind) {
      case Deferred::free: return std::free(word<void*>(record, 0));
      case Deferred::print: return replay_print(record);
      case Deferred::at_exit:
        __cxxabiv1::__cxa_atexit(word<void (*)(void*)>(record, 0), word<void*>(record, 1),
                                 word<void*>(record, 2));
        return;
      case Deferred::initialised_static:
      case Deferred::lock: return;
    }
  });
}

}  // namespace ferry::runtime
