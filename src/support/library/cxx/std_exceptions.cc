// The standard exception classes. The build removes the vtables and type_info objects that their destructors
// bring with them, so that objects made here point at the host's.
#include <cxxabi.h>

#include <array>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <functional>
#include <memory>
#include <new>
#include <stdexcept>
#include <typeinfo>

#include "support/primitives.hpp"

namespace {

/// Precedes the text of a message, which copies of an exception share. The layout is libstdc++'s.
struct Message {
  std::size_t length;
  std::size_t capacity;  // 0 for libstdc++'s empty message, which is not counted
  std::atomic<int> other_owners;
};

Message* message_of(const char* text) { return reinterpret_cast<Message*>(const_cast<char*>(text)) - 1; }

}  // namespace

namespace std {

[[gnu::noinline]] __cow_string::__cow_string(const char* text, size_t length) {
  auto* message = new (::operator new(sizeof(Message) + length + 2)) Message{length, length + 1, 0};
  char* copy = reinterpret_cast<char*>(message + 1);
  __builtin_memcpy(copy, text, length);
  copy[length] = '\0';
  _M_p = copy;
}

__cow_string::__cow_string(const __cow_string& other) noexcept : _M_p(other._M_p) {
  if (message_of(_M_p)->capacity != 0) ++message_of(_M_p)->other_owners;
}

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it copies, then swaps
__cow_string& __cow_string::operator=(const __cow_string& other) noexcept {
  __cow_string copy(other);
  std::swap(_M_p, copy._M_p);
  return *this;
}

[[gnu::noinline]] __cow_string::~__cow_string() {
  Message* message = message_of(_M_p);
  if (message->capacity != 0 && message->other_owners-- <= 0) ::operator delete(message);
}

// NOLINTBEGIN(bugprone-macro-parentheses,performance-move-constructor-init): the arguments are types
#define FERRY_DEFINE_BASE_ERROR(Error)                                      \
  Error::Error(const string& text) : _M_msg(text.data(), text.size()) {}    \
  Error::Error(const char* text) : _M_msg(text, strlen(text)) {}            \
  Error::Error(const Error& other) noexcept = default;                      \
  Error::Error(Error&& other) noexcept : Error(other) {}                    \
  Error& Error::operator=(const Error& other) noexcept = default;           \
  Error& Error::operator=(Error&& other) noexcept { return *this = other; } \
  Error::~Error() noexcept = default;                                       \
  const char* Error::what() const noexcept { return _M_msg._M_p; }          \
  [[gnu::noinline]] void __throw_##Error(const char* text) { throw Error(text); }

#define FERRY_DEFINE_ERROR(Error, Base)            \
  Error::Error(const string& text) : Base(text) {} \
  Error::Error(const char* text) : Base(text) {}   \
  Error::~Error() noexcept = default;              \
  [[gnu::noinline]] void __throw_##Error(const char* text) { throw Error(text); }

#define FERRY_DEFINE_PLAIN_ERROR(Error, text) \
  Error::~Error() noexcept = default;         \
  const char* Error::what() const noexcept { return text; }

FERRY_DEFINE_BASE_ERROR(logic_error)
FERRY_DEFINE_BASE_ERROR(runtime_error)
FERRY_DEFINE_ERROR(domain_error, logic_error)
FERRY_DEFINE_ERROR(invalid_argument, logic_error)
FERRY_DEFINE_ERROR(length_error, logic_error)
FERRY_DEFINE_ERROR(out_of_range, logic_error)
FERRY_DEFINE_ERROR(overflow_error, runtime_error)
FERRY_DEFINE_ERROR(range_error, runtime_error)
FERRY_DEFINE_ERROR(underflow_error, runtime_error)
FERRY_DEFINE_PLAIN_ERROR(exception, "std::exception")
FERRY_DEFINE_PLAIN_ERROR(bad_alloc, "std::bad_alloc")
FERRY_DEFINE_PLAIN_ERROR(bad_array_new_length, "std::bad_array_new_length")
FERRY_DEFINE_PLAIN_ERROR(bad_cast, "std::bad_cast")
FERRY_DEFINE_PLAIN_ERROR(bad_exception, "std::bad_exception")
FERRY_DEFINE_PLAIN_ERROR(bad_function_call, "bad_function_call")
FERRY_DEFINE_PLAIN_ERROR(bad_typeid, "std::bad_typeid")
FERRY_DEFINE_PLAIN_ERROR(bad_weak_ptr, "bad_weak_ptr")
// NOLINTEND(bugprone-macro-parentheses,performance-move-constructor-init)

nested_exception::~nested_exception() noexcept = default;

void __throw_bad_alloc() { throw bad_alloc(); }
void __throw_bad_array_new_length() { throw bad_array_new_length(); }
void __throw_bad_cast() { throw bad_cast(); }
void __throw_bad_function_call() { throw bad_function_call(); }
void __throw_bad_typeid() { throw bad_typeid(); }

void __throw_out_of_range_fmt(const char* format, ...) {
  array<char, 256> text;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  throw out_of_range(text.data());
}

// Its message comes from the host's C library.
void __throw_system_error(int) { ferry_device_raise(); }

}  // namespace std

void __cxxabiv1::__cxa_bad_cast() { throw std::bad_cast(); }
void __cxxabiv1::__cxa_bad_typeid() { throw std::bad_typeid(); }
void __cxxabiv1::__cxa_throw_bad_array_new_length() { throw std::bad_array_new_length(); }
