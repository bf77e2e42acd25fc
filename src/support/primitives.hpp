// What the support library may ask of the device. support/device and the compiler define these.
// malloc, free, calloc, realloc, aligned_alloc, operator new and delete, the guards of function-local
// statics and __cxa_atexit come from support/device too.
#pragma once

#include <cstddef>

#include "format/deferred.hpp"
#include "format/lacks.hpp"
#include "format/thread_state.hpp"
#include "format/waiting.hpp"

extern "C" {

/// The running thread's own state. Accesses through this pointer bypass the mirror, so it must be used
/// in place, never stored or passed on.
[[gnu::const]] ferry::abi::ThreadState* ferry_device_thread() noexcept;

/// Stops the item and has the host run it, so that the real error reaches the caller. If the host meets no
/// error, the message gives the line of this call: so inline whatever stands between it and the user's code.
[[noreturn]] void ferry_device_raise() noexcept;

/// Stops the item as refused. The message gives the line of this call too.
[[noreturn]] void ferry_device_decline(ferry::abi::Lack lack) noexcept;

/// Tells the host that the item has taken a lock, or ends the round so that the host can take it first.
void ferry_device_note_lock(const void* lock, ferry::abi::LockRecord::Kind kind) noexcept;
[[noreturn]] void ferry_device_ask_for_lock(const void* lock, ferry::abi::LockRecord::Kind kind) noexcept;

/// Space for a record that the host acts on at commit, in the order of the calls. It is 8-byte aligned.
void* ferry_device_defer(ferry::abi::Deferred kind, std::size_t bytes) noexcept;
}
