// The C++ ABI's exception functions, for code that compiler/legalise/exceptions has rewritten.
#include <cxxabi.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <exception>
#include <new>

#include "support/library/cxx/run_time_types.hpp"
#include "support/library/state.hpp"
#include "support/primitives.hpp"

namespace {

/// Precedes a thrown object. It is libstdc++'s layout, so that an exception_ptr can cross to the host or
/// back.
struct alignas(16) Header {
  std::atomic<int> owners;
  alignas(16) std::type_info* type;
  void (*destroy)(void*);
  std::array<char, 96> for_the_unwinder;
};
static_assert(sizeof(Header) == 128);

/// One journey of an object from a throw to the end of its handler. Many items may throw one object at once.
struct Flight {
  void* object;
  void* as_caught;
  Flight* enclosing;  // the handler that was running when this one began
};

Header& header_of(void* object) { return static_cast<Header*>(object)[-1]; }
Flight* handling() { return static_cast<Flight*>(ferry_library_state()->handling); }

[[gnu::noinline]] void release(void* object) {
  Header& header = header_of(object);
  if (--header.owners != 0) return;
  if (header.destroy != nullptr) header.destroy(object);
  std::free(&header);
}

}  // namespace

/// The compiler makes this note the flight in the thread's state and leave the function, or else raise.
extern "C" [[noreturn]] void ferry_unwind(Flight* flight);

namespace {

[[noreturn, gnu::noinline]] void launch(void* object) {
  ++header_of(object).owners;
  ++ferry_library_state()->uncaught_exceptions;
  ferry_unwind(new (std::malloc(sizeof(Flight))) Flight{object, object, nullptr});
}

}  // namespace

extern "C" {

void* ferry_thrown() noexcept { return ferry_device_thread()->thrown; }
void ferry_set_thrown(void* flight) noexcept { ferry_device_thread()->thrown = flight; }

/// Tries one clause of a landing pad, unless an earlier one has given a selector. A null type takes anything.
[[gnu::noinline]] int ferry_select_handler(Flight* flight, int selector, const std::type_info* type,
                                           int if_caught) noexcept {
  if (selector != 0) return selector;
  void* object = flight->object;
  if (type != nullptr && !ferry::library::catches(*type, *header_of(object).type, object)) return 0;
  flight->as_caught = object;
  return if_caught;
}
}

namespace __cxxabiv1 {

void* __cxa_allocate_exception(std::size_t size) noexcept {
  return new (std::malloc(sizeof(Header) + size)) Header{} + 1;
}

void __cxa_free_exception(void* object) noexcept { std::free(&header_of(object)); }

__cxa_refcounted_exception* __cxa_init_primary_exception(void* object, std::type_info* type,
                                                         void (*destroy)(void*)) noexcept {
  Header& header = header_of(object);
  header.type = type;
  header.destroy = destroy;
  return reinterpret_cast<__cxa_refcounted_exception*>(&header);
}

void __cxa_throw(void* object, std::type_info* type, void (*destroy)(void*)) {
  __cxa_init_primary_exception(object, type, destroy);
  launch(object);
}

void __cxa_rethrow() {
  if (handling() == nullptr) ferry_device_raise();
  launch(handling()->object);
}

void* __cxa_get_exception_ptr(void* flight) noexcept { return static_cast<Flight*>(flight)->as_caught; }

void* __cxa_begin_catch(void* flight) noexcept {
  static_cast<Flight*>(flight)->enclosing = handling();
  ferry_library_state()->handling = flight;
  --ferry_library_state()->uncaught_exceptions;
  return __cxa_get_exception_ptr(flight);
}

void __cxa_end_catch() {
  const Flight ended = *handling();
  std::free(handling());
  ferry_library_state()->handling = ended.enclosing;
  release(ended.object);
}

}  // namespace __cxxabiv1

namespace std {

int uncaught_exceptions() noexcept { return ferry_library_state()->uncaught_exceptions; }
bool uncaught_exception() noexcept { return uncaught_exceptions() > 0; }

exception_ptr current_exception() noexcept {
  return handling() != nullptr ? exception_ptr(handling()->object) : exception_ptr();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the standard's signature
void rethrow_exception(exception_ptr pointer) { launch(pointer._M_exception_object); }

exception_ptr::exception_ptr(void* object) noexcept : _M_exception_object(object) { _M_addref(); }

void exception_ptr::_M_addref() noexcept {
  if (_M_exception_object != nullptr) ++header_of(_M_exception_object).owners;
}

void exception_ptr::_M_release() noexcept {
  if (_M_exception_object != nullptr) release(_M_exception_object);
  _M_exception_object = nullptr;
}

}  // namespace std
