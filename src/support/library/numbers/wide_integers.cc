// What the compiler calls to divide and convert __int128.
#include "support/library/numbers/binary_real.hpp"
#include "support/library/numbers/wide.hpp"
#include "support/primitives.hpp"

namespace ferry::library {
namespace {

[[gnu::noinline]] Wide divide(Wide dividend, Wide divisor) {
  if (divisor == 0) ferry_device_raise();
  if (high_half(divisor) == 0) {
    const std::uint64_t narrow = low_half(divisor);
    const std::uint64_t upper = high_half(dividend) < narrow ? 0 : high_half(dividend) / narrow;
    const Wide rest = dividend - (Wide{upper * narrow} << 64);
    const int shift = std::countl_zero(narrow);
    return Wide{upper} << 64 | divide_normalised(rest << shift, narrow << shift).quotient;
  }
  // The divisor's first 64 bits give the quotient or one more.
  const int shift = std::countl_zero(high_half(divisor));
  std::uint64_t quotient =
      divide_normalised(dividend >> 1, high_half(divisor << shift)).quotient >> (63 - shift);
  if (quotient != 0) --quotient;
  return dividend - (divisor * quotient) >= divisor ? Wide{quotient} + 1 : quotient;
}

Wide magnitude(__int128 value) { return value < 0 ? -static_cast<Wide>(value) : value; }

}  // namespace

extern "C" {

Wide ferry_wide_udiv(Wide dividend, Wide divisor) { return divide(dividend, divisor); }
Wide ferry_wide_urem(Wide dividend, Wide divisor) { return dividend - (divide(dividend, divisor) * divisor); }

Wide ferry_wide_sdiv(__int128 dividend, __int128 divisor) {
  const Wide quotient = divide(magnitude(dividend), magnitude(divisor));
  return (dividend < 0) != (divisor < 0) ? -quotient : quotient;
}
Wide ferry_wide_srem(__int128 dividend, __int128 divisor) {
  return dividend - (ferry_wide_sdiv(dividend, divisor) * divisor);
}

double ferry_wide_to_double(Wide value, int is_signed) { return from_integer<double>(value, is_signed != 0); }
float ferry_wide_to_float(Wide value, int is_signed) { return from_integer<float>(value, is_signed != 0); }
Wide ferry_wide_from_double(double value) { return to_integer(take_apart(value)); }
}

}  // namespace ferry::library
