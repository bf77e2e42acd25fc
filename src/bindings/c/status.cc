#include "bindings/c/status.hpp"

#include <fmt/format.h>

#include <cmath>
#include <span>

#include "base/threads/per_thread.hpp"

namespace ferry::bindings {
namespace {

std::string& last_error() { return runtime::per_thread<std::string, struct LastError>(); }

int fail(Cause cause, const char* message) {
  last_error() = message;
  return static_cast<int>(cause);
}

}  // namespace

int status_of_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return fail(error.cause(), error.what());
  } catch (const std::bad_alloc&) {
    return fail(Cause::environment, "there is no memory left");
  } catch (const std::exception& error) {
    return fail(Cause::code, error.what());
  } catch (...) {
    return fail(Cause::code, "an item threw an exception");
  }
}

void refuse_null(const char* function) {
  throw Error(Cause::usage, fmt::format("{} was given a null pointer", function));
}

void require_convergence(const Integral<>& integral, const double* point, std::size_t dimensions) {
  if (integral.converged) return;
  const std::string place =
      std::isnan(point[0]) ? "" : fmt::format(" (at x = {})", fmt::join(std::span(point, dimensions), ", "));
  throw Error(Cause::code, describe(integral.verdict) + place);
}

Options& thread_options() {
  thread_local Options options;
  return options;
}

}  // namespace ferry::bindings

const char* ferry_last_error() { return ferry::bindings::last_error().c_str(); }
