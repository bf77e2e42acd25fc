#include "cli/commands/difference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cli/table/value.hpp"

namespace ferry::cli {
namespace {

constexpr long double infinity = std::numeric_limits<long double>::infinity();

struct Tolerance {
  double relative;
  double absolute;
};

Tolerance tolerance_for(const abi::Field& field, const Request& request) {
  Tolerance usual{1e-9, 1e-12};
  if (field.size == sizeof(float)) usual = {1e-4, 1e-6};
  if (field.size == sizeof(_Float16)) usual = {1e-2, 1e-3};
  return {request.relative_tolerance.value_or(usual.relative),
          request.absolute_tolerance.value_or(usual.absolute)};
}

}  // namespace

Difference compare(const abi::Field& field, const std::byte* native, const std::byte* got,
                   const Request& request) {
  if (!is_real(field) && value_text(field, native) == value_text(field, got)) return {};
  if (field.kind == abi::Field::text) return {true, infinity, infinity, infinity};
  const long double a = load_number(field, native);
  const long double b = load_number(field, got);
  if (is_real(field) && (a == b || (std::isnan(a) && std::isnan(b)))) return {};
  if (!std::isfinite(a) || !std::isfinite(b)) return {true, infinity, infinity, infinity};
  const long double absolute = std::abs(a - b);
  const long double size = std::max(std::abs(a), std::abs(b));
  if (!is_real(field)) return {true, infinity, absolute, absolute / size};
  const Tolerance tolerance = tolerance_for(field, request);
  const long double allowed = std::max<long double>(tolerance.absolute, tolerance.relative * size);
  return {absolute > allowed, absolute / allowed, absolute, absolute / size};
}

}  // namespace ferry::cli
