// What the support library cannot do, and finds out only as an item runs. The item stops as refused, at a
// site that has no refusal of its own, and gives one of these in place of an address. Stored kernels hold the
// numbers.
#pragma once

#include <cstdint>

namespace ferry::abi {

enum class Lack : std::uint32_t {
  print_format,
  scan_format,
  tokens,
  label,
  many_bases,
  locale,
  long_double_range,
  mutex_attributes
};

/// Completes "a GPU cannot ...", with a remedy.
constexpr const char* describe(Lack lack) {
  switch (lack) {
    case Lack::print_format:
      return "format %n, %m, wide characters, numbered arguments or grouped digits; use a plainer format";
    case Lack::scan_format: return "scan %m, %p, wide characters or numbered arguments; use a plainer format";
    case Lack::tokens: return "go on with a strtok that the item did not begin; use strtok_r";
    case Lack::label: return "jump to a label whose address the host took; take it in the item";
    case Lack::many_bases: return "search a class with more than 32 bases; use a virtual function";
    case Lack::locale: return "follow this locale's letters, order or decimal point; set the C locale";
    case Lack::long_double_range:
      return "compute a trigonometric or Bessel function beyond the range of double; scale the argument";
    case Lack::mutex_attributes: return "use a mutex that is robust or follows priorities; use a plain one";
  }
  return "do what this item needs; change it";
}

}  // namespace ferry::abi
