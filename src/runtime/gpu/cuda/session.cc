#include "runtime/gpu/cuda/session.hpp"

#include <utility>

namespace ferry::runtime::cuda {
namespace {

constexpr std::uint64_t largest_stack_kept = 32 << 10;

Handle retain_context(int device) {
  Handle context = nullptr;
  check(driver().retain_context(&context, device), "start");
  return context;
}

}  // namespace

Session::Session(int device) : queue(retain_context(device)) {
  const InContext in_context(queue.context());
  check(driver().allocate(&sentinel_, 1), "allocate memory");
  check(driver().pointer_attribute(&sentinel_id_, pointer_buffer_id, sentinel_), "describe its memory");
}

bool Session::has_ended() const {
  unsigned long long id = 0;
  return driver().pointer_attribute(&id, pointer_buffer_id, sentinel_) != 0 || id != sentinel_id_;
}

bool Session::raise_stack_limit(std::uint64_t bytes) {
  std::size_t limit = 0;
  check(driver().get_limit(&limit, limit_stack_size), "read its stack limit");
  if (limit >= bytes) return true;
  if (driver().set_limit(limit_stack_size, bytes) != 0) return false;
  if (bytes > largest_stack_kept && limit_to_restore_ == 0) limit_to_restore_ = limit;
  return true;
}

void Session::restore_stack_limit() noexcept {
  if (limit_to_restore_ != 0) driver().set_limit(limit_stack_size, std::exchange(limit_to_restore_, 0));
}

}  // namespace ferry::runtime::cuda
