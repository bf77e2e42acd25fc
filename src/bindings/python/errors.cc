#include "bindings/python/errors.hpp"

#include <cxxabi.h>
#include <fmt/format.h>
#include <nanobind/nanobind.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>
#include <memory>

#include "ferry/error.hpp"

namespace ferry::python {
namespace {

namespace nb = nanobind;

thread_local PyThreadState* suspended = nullptr;

/// Once the interpreter is ending, it unwinds a daemon thread that asks for the GIL. C++ would then abort.
void take_gil() {
  try {
    PyEval_RestoreThread(suspended);
  } catch (...) {
    while (true) pause();
  }
}

void release_gil() { suspended = PyEval_SaveThread(); }

template <void (*Begin)(), void (*End)()>
struct Scope {
  Scope() { Begin(); }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { End(); }
};

[[noreturn]] void blame(const abi::Signature* culprit, std::string_view what) {
  const std::type_info* type = __cxxabiv1::__cxa_current_exception_type();
  const std::unique_ptr<char, void (*)(void*)> name(
      type != nullptr ? __cxxabiv1::__cxa_demangle(type->name(), nullptr, nullptr, nullptr) : nullptr,
      std::free);
  const std::string who =
      culprit != nullptr ? fmt::format("{}: {}", culprit->location, culprit->name) : "the loaded code";
  throw Error(Cause::code, fmt::format("{} threw {}{}{}", who, name ? name.get() : "an exception",
                                       what.empty() ? "" : ": ", what));
}

void raise_in_python(const Error& error) {
  const char* cause = error.cause() == Cause::code          ? "code"
                      : error.cause() == Cause::usage       ? "usage"
                      : error.cause() == Cause::environment ? "environment"
                                                            : "internal";
  const auto length = static_cast<Py_ssize_t>(std::strlen(error.what()));
  const nb::object message = nb::steal(PyUnicode_DecodeUTF8(error.what(), length, "backslashreplace"));
  const std::optional<std::size_t> item = error.item();
  const nb::object type = nb::module_::import_("ferry._errors").attr("Error");
  PyErr_SetObject(type.ptr(), type(message, cause, item ? nb::cast(*item) : nb::none()).ptr());
}

}  // namespace

void without_gil(const abi::Signature* culprit, const std::function<void()>& work) {
  const Scope<release_gil, take_gil> released;
  try {
    work();
  } catch (const Error&) {
    throw;
  } catch (const nb::python_error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& failure) {
    blame(culprit, failure.what());
  } catch (const char* text) {
    blame(culprit, text != nullptr ? text : "");
  } catch (...) {
    blame(culprit, "");
  }
}

void check_signals() {
  if (syscall(SYS_gettid) != getpid()) return;  // only the main thread runs handlers
  const Scope<take_gil, release_gil> held;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      raise_in_python(error);
    }
  });
}

}  // namespace ferry::python
