#include "cli/table/csv/notation.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "cli/table/text.hpp"

namespace ferry::cli {
namespace {

/// A number with its decoration taken off, and its digits read with each decimal mark that fits them.
struct Readings {
  bool negative = false;
  bool percent = false;
  int exponent = 0;
  std::optional<std::string> with_point;
  std::optional<std::string> with_comma;
};

std::string without_typography(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, char>, 9> replacements = {{
      {"\u2212", '-'},   // minus sign
      {"\u2013", '-'},   // en dash
      {"\u00a0", ' '},   // no-break space
      {"\u202f", ' '},   // narrow no-break space
      {"\u2009", ' '},   // thin space
      {"\u2019", '\''},  // the Swiss thousands separator
      {"\u20ac", '$'},   // euro
      {"\u00a3", '$'},   // pound
      {"\u00a5", '$'},   // yen
  }};
  std::string plain;
  while (!text.empty()) {
    const auto* found =
        text[0] >= 0 ? replacements.end() : std::ranges::find_if(replacements, [&](const auto& replacement) {
          return text.starts_with(replacement.first);
        });
    plain += found == replacements.end() ? text[0] : found->second;
    text.remove_prefix(found == replacements.end() ? 1 : found->first.size());
  }
  return plain;
}

/// Takes signs, brackets and a unit off both ends. False if there is more than one sign or unit.
bool strip_decoration(std::string_view& text, Readings& number) {
  int signs = 0;
  int units = 0;
  for (;; text = trimmed(text)) {
    if (text.starts_with('(') && text.ends_with(')')) {
      text = text.substr(1, text.size() - 2);
      number.negative = true;
      ++signs;
    } else if (drop_prefix(text, "-") || drop_suffix(text, "-")) {
      number.negative = true;
      ++signs;
    } else if (drop_prefix(text, "+")) {
      ++signs;
    } else if (drop_suffix(text, "%")) {
      number.percent = true;
      ++units;
    } else if (drop_prefix(text, "$") || drop_suffix(text, "$")) {
      ++units;
    } else {
      return signs <= 1 && units <= 1;
    }
  }
}

/// The digits of "1,234,567", "1 234" or India's "12,34,567".
std::optional<std::string> ungrouped(std::string_view whole) {
  if (all_digits(whole)) return std::string(whole);
  const std::size_t first = whole.find_first_of(".,' ");
  if (first == 0 || first > 3 || whole[0] == '0') return std::nullopt;
  const std::vector<std::string_view> groups = split(whole, whole[first]);
  std::string digits(groups[0]);
  for (std::size_t i = 1; i < groups.size(); ++i) {
    const bool indian = groups[i].size() == 2 && whole[first] == ',' && i + 1 < groups.size();
    if (groups[i].size() != 3 && !indian) return std::nullopt;
    digits += groups[i];
  }
  return all_digits(digits) ? std::optional(digits) : std::nullopt;
}

std::optional<std::string> read_with_mark(std::string_view digits, char mark, bool allow_groups) {
  const std::size_t at = digits.find(mark);
  const std::string_view whole = digits.substr(0, at);
  const std::string_view fraction = at == digits.npos ? "" : digits.substr(at + 1);
  if ((whole.empty() && fraction.empty()) || !all_digits(fraction)) return std::nullopt;
  if (!allow_groups && !all_digits(whole)) return std::nullopt;
  std::optional<std::string> plain = ungrouped(whole);
  if (plain && !fraction.empty()) plain->append(".").append(fraction);
  return plain;
}

std::optional<Readings> read_both_ways(std::string_view original) {
  const std::string plain = without_typography(original);
  std::string_view text = trimmed(plain);
  Readings number;
  if (!strip_decoration(text, number)) return std::nullopt;
  const std::size_t mark = text.find_first_of("eEdD");  // Fortran writes D
  if (mark != text.npos) {
    std::string_view exponent = text.substr(mark + 1);
    drop_prefix(exponent, "+");
    const std::optional<short> power = to_integer<short>(exponent);
    if (!power) return std::nullopt;
    number.exponent = *power;
  }
  number.with_point = read_with_mark(text.substr(0, mark), '.', mark == text.npos);
  number.with_comma = read_with_mark(text.substr(0, mark), ',', mark == text.npos);
  if (!number.with_point && !number.with_comma) return std::nullopt;
  return number;
}

Problem doubt_about(const Readings& number, Notation notation, bool has_comma) {
  constexpr std::string_view remedy = "say which is meant with --decimal point or --decimal comma";
  const bool unsettled = notation.decimal == Decimal::unknown ||
                         notation.decimal == (has_comma ? Decimal::presumed_point : Decimal::presumed_comma);
  if (unsettled && number.with_point && number.with_comma && number.with_point != number.with_comma) {
    return fmt::format("could be {} or {}; {}", *number.with_point, *number.with_comma, remedy);
  }
  if (is_comma(notation.decimal) && !number.with_comma) {
    return fmt::format("needs a decimal point, but the table is read with decimal commas; {}", remedy);
  }
  if (is_point(notation.decimal) && !number.with_point) {
    return fmt::format("needs a decimal comma, but the table is read with decimal points; {}", remedy);
  }
  if (number.percent && notation.percent == Percent::unknown) {
    return "has a percent sign, and so has the column's name; --percent fraction reads 5% as 0.05, and "
           "--percent number reads it as 5";
  }
  return {};
}

}  // namespace

Decimal decimal_mark_of(std::string_view text) {
  const std::optional<Readings> number = read_both_ways(text);
  if (!number || (number->with_point && number->with_comma)) return Decimal::unknown;
  return number->with_point ? Decimal::point : Decimal::comma;
}

std::optional<PlainNumber> to_plain_number(std::string_view text, Notation notation) {
  const std::optional<Readings> number = read_both_ways(text);
  if (!number) return std::nullopt;
  if (Problem doubt = doubt_about(*number, notation, text.find(',') != text.npos)) {
    return PlainNumber{.problem = std::move(doubt)};
  }
  const bool comma = is_comma(notation.decimal) || !number->with_point;
  const int exponent = number->exponent - (number->percent && notation.percent == Percent::fraction ? 2 : 0);
  std::string plain = (number->negative ? "-" : "") + (comma ? *number->with_comma : *number->with_point);
  if (exponent != 0) plain += "e" + std::to_string(exponent);
  return PlainNumber{std::move(plain)};
}

}  // namespace ferry::cli
