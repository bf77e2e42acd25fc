// Numbers as people and spreadsheets write them: "1.234,5", "(3.50)", "$1,200", "5%".
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/table/messages.hpp"

namespace ferry::cli {

enum class Decimal {
  unknown,         // "1.234" and "1,234" are both refused
  presumed_point,  // "1.234" is a fraction, and "1,234" is refused
  presumed_comma,  // "1,234" is a fraction, and "1.234" is refused
  point,
  comma,
};

enum class Percent {
  unknown,   // refused
  fraction,  // 5% is 0.05
  number,    // 5% is 5
};

inline bool is_point(Decimal mark) { return mark == Decimal::point || mark == Decimal::presumed_point; }
inline bool is_comma(Decimal mark) { return mark == Decimal::comma || mark == Decimal::presumed_comma; }

struct Notation {
  Decimal decimal = Decimal::unknown;
  Percent percent = Percent::fraction;
};

/// The decimal mark that `text` proves: `comma` for "0,5" and "1.234.567", `unknown` for "12" and "1,234".
Decimal decimal_mark_of(std::string_view text);

struct PlainNumber {
  std::string text;  // as a program would write it
  Problem problem;
};

/// Rewrites a number without rounding it. Empty if `text` is not a number in any notation.
std::optional<PlainNumber> to_plain_number(std::string_view text, Notation notation);

}  // namespace ferry::cli
