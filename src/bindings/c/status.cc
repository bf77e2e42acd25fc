#include "bindings/c/status.hpp"

#include "ferry/ferry.h"

namespace ferry::bindings {
namespace {

thread_local std::string last_error;

int fail(Cause cause, const char* message) {
  last_error = message;
  return static_cast<int>(cause);
}

}  // namespace

int status_of(const std::function<void()>& work) noexcept {
  try {
    work();
    return 0;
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

}  // namespace ferry::bindings

const char* ferry_last_error() { return ferry::bindings::last_error.c_str(); }
