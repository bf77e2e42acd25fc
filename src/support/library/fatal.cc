// Calls that end a program. The host runs the item again, and there they do.
#include <cxxabi.h>

#include <exception>

#include "support/primitives.hpp"

extern "C" {
[[noreturn]] void abort() noexcept { ferry_device_raise(); }
[[noreturn]] void exit(int) noexcept { abort(); }
[[noreturn]] void quick_exit(int) noexcept { abort(); }
[[noreturn]] void _Exit(int) noexcept { abort(); }
[[noreturn]] void _exit(int) { abort(); }
[[noreturn]] void __assert_fail(const char*, const char*, unsigned, const char*) noexcept { abort(); }
[[noreturn]] void __assert_perror_fail(int, const char*, unsigned, const char*) noexcept { abort(); }
[[noreturn]] void __cxa_call_unexpected(void*) { abort(); }
}

void __cxxabiv1::__cxa_pure_virtual() { abort(); }
void __cxxabiv1::__cxa_deleted_virtual() { abort(); }

namespace ferry::detail {
[[noreturn]] void refuse_count(std::size_t) { abort(); }
}  // namespace ferry::detail

void std::terminate() noexcept { abort(); }

namespace std {
[[noreturn]] void __glibcxx_assert_fail(const char*, int, const char*, const char*) noexcept { abort(); }
}  // namespace std
