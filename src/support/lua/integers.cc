#include "support/lua/runtime.hpp"

namespace ferry::lua {

std::int64_t ferry_lua_divide(std::int64_t left, std::int64_t right, int is_unsigned) {
  if (right == 0) return INT64_MIN;
  if (is_unsigned) return static_cast<std::uint64_t>(left) / static_cast<std::uint64_t>(right);
  return left == INT64_MIN && right == -1 ? left : left / right;
}

std::int64_t ferry_lua_remainder(std::int64_t left, std::int64_t right, int is_unsigned) {
  if (right == 0) return INT64_MIN;
  if (is_unsigned) return static_cast<std::uint64_t>(left) % static_cast<std::uint64_t>(right);
  return right == -1 ? 0 : left % right;
}

std::int64_t ferry_lua_power(std::int64_t base, std::int64_t exponent, int is_unsigned) {
  if (!is_unsigned && exponent < 0) {
    if (base == 0) return INT64_MAX;
    if (base != 1 && base != -1) return 0;
  }
  std::uint64_t result = 1;
  std::uint64_t square = base;
  for (std::uint64_t bits = exponent; bits != 0; bits >>= 1) {
    if (bits & 1) result *= square;
    square *= square;
  }
  return result;
}

}  // namespace ferry::lua
