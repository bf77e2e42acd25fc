#pragma once

namespace ferry::library {

/// The long double nearest to an unsigned decimal numeral, which must be well formed. fast_float has no such
/// type.
long double parse_long_decimal(const char* at, const char* end);

}  // namespace ferry::library
