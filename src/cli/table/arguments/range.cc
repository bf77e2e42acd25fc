#include "cli/table/arguments/range.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "cli/table/text.hpp"
#include "cli/table/value.hpp"

namespace ferry::cli {
namespace {

template <class Number>
Problem parse_into(Number& number, std::string_view text, abi::Field::Kind kind) {
  return parse_value(text, {.kind = kind, .size = sizeof number}, reinterpret_cast<std::byte*>(&number));
}

/// Real ends keep more digits than the slot has, so that 0:1:11 gives the same 0.3 as typing it.
long double parse_end(std::string_view text, const abi::Field& field, const std::string& flag) {
  std::vector<std::byte> element(field.offset + field.size + 1);
  if (const Problem problem = parse_value(text, field, element.data())) {
    fail(Cause::usage, "{}: {} {}", flag, in_quotes(text), *problem);
  }
  long double end = load_number(field, element.data());
  if (is_real(field)) parse_into(end, text, abi::Field::extended);
  if (!std::isfinite(end)) fail(Cause::usage, "{}: the ends must be finite", flag);
  if (!is_real(field) && std::abs(end) >= 0x1p64L) fail(Cause::usage, "{}: the ends must fit 64 bits", flag);
  return end;
}

}  // namespace

Range::Range(std::string_view text, Slot slot, const std::string& flag) : slot_(std::move(slot)) {
  const std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() != 3) fail(Cause::usage, "{}: write NAME=FROM:TO:COUNT, as in x=0:1:11", flag);
  if (slot_.field.kind == abi::Field::text) fail(Cause::usage, "{}: {} is text", flag, slot_.heading);
  from_text_ = trimmed(parts[0]);
  to_text_ = trimmed(parts[1]);
  from_ = parse_end(from_text_, slot_.field, flag);
  to_ = parse_end(to_text_, slot_.field, flag);
  if (parse_into(count_, trimmed(parts[2]), abi::Field::unsigned_integer) || count_ == 0) {
    fail(Cause::usage, "{}: the third part is how many values there are, a whole number from 1 up", flag);
  }
  if (is_real(slot_.field) || count_ == 1) return;
  const __int128 span = static_cast<__int128>(to_) - static_cast<__int128>(from_);
  if (span % (count_ - 1) != 0) {
    fail(Cause::usage,
         "{}: {} takes whole numbers, and {} values are not a whole step apart; a count of {} "
         "gives steps of 1",
         flag, slot_.heading, count_, (span < 0 ? -span : span) + 1);
  }
}

long double Range::value(std::uint64_t index) const {
  const std::uint64_t steps = count_ - 1;
  if (!is_real(slot_.field)) {
    const auto from = static_cast<__int128>(from_);
    const __int128 step = (static_cast<__int128>(to_) - from) / steps;
    return static_cast<long double>(from + step * index);
  }
  const long double left = from_ * static_cast<long double>(steps - index);
  const long double sum = left + to_ * static_cast<long double>(index);
  // What is left when the two terms cancel is the rounding error of the ends.
  if (std::abs(sum) < 4 * std::numeric_limits<long double>::epsilon() * std::abs(left)) return 0;
  return sum / static_cast<long double>(steps);
}

void Range::store(std::uint64_t index, Rows& rows, std::size_t row) const {
  std::byte* element = rows.element(slot_.array, row);
  if (index == 0 || index + 1 == count_) {
    parse_value(index == 0 ? from_text_ : to_text_, slot_.field, element);  // rounded once, not twice
  } else {
    store_number(value(index), slot_.field, element);
  }
}

}  // namespace ferry::cli
