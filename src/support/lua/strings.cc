#include <bit>

#include "support/lua/runtime.hpp"

namespace ferry::lua {
namespace {

class StringWriter {
 public:
  StringWriter(Arena* arena, std::size_t room)
      : string_(static_cast<String*>(ferry_lua_allocate(arena, sizeof(String) + room))) {
    *string_ = {};
  }

  void put(int byte) { reinterpret_cast<unsigned char*>(string_ + 1)[string_->length++] = byte; }
  void put(const String* source, int begin, int end) {
    for (int i = begin; i < end; ++i) put(bytes_of(source)[i]);
  }
  const String* finish(bool partial = false) {
    string_->partial = partial;
    return string_;
  }

 private:
  String* string_;
};

constexpr std::uint64_t digits_limit = 100'000'000'000'000;  // Lua prints 14 digits

/// magnitude * 10^decimals, to the nearest whole number.
std::uint64_t scale(double magnitude, int decimals) {
  const auto bits = std::bit_cast<std::uint64_t>(magnitude);
  constexpr std::uint64_t hidden_bit = std::uint64_t{1} << 52;
  unsigned __int128 product = (bits & (hidden_bit - 1)) | hidden_bit;
  for (int i = 0; i < decimals; ++i) product *= 10;
  const int shift = 1075 - static_cast<int>(bits >> 52);
  return shift > 127 ? 0 : ((product >> (shift - 1)) + 1) >> 1;
}

/// Writes digits / 10^decimals.
const String* spell(StringWriter& writer, bool is_negative, std::uint64_t digits, int decimals) {
  std::uint64_t unit = 1;
  int place = 0;
  for (; place < decimals || unit * 10 <= digits; ++place) unit *= 10;
  if (is_negative) writer.put('-');
  for (; place >= 0; --place, unit /= 10) {
    if (place == decimals - 1) writer.put('.');
    writer.put('0' + digits / unit % 10);
  }
  return writer.finish();
}

double power_of_ten(int exponent) {
  double power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

}  // namespace

int ferry_lua_compare(const String* left, const String* right) {
  const int common = left->length < right->length ? left->length : right->length;
  for (int i = 0; i < common; ++i) {
    if (const int difference = bytes_of(left)[i] - bytes_of(right)[i]) return difference;
  }
  if ((left->partial && left->length == common) || (right->partial && right->length == common)) {
    return left == right ? 0 : unknown_text;
  }
  return (left->length > common) - (right->length > common);
}

const String* ferry_lua_join(Arena* arena, const String* left, const String* right) {
  if (left->partial) return left;
  StringWriter writer(arena, left->length + right->length);
  writer.put(left, 0, left->length);
  writer.put(right, 0, right->length);
  return writer.finish(right->partial);
}

const String* ferry_lua_number_text(Arena* arena, double number) {
  StringWriter writer(arena, 24);
  const double magnitude = __builtin_fabs(number);
  // Only what prints without an exponent is spelled out.
  if (magnitude != 0 && !(magnitude >= 1e-4 && magnitude < digits_limit - 1)) return writer.finish(true);

  int decimals = 0;
  std::uint64_t digits = magnitude;
  if (digits != magnitude) {
    while (scale(magnitude, decimals + 1) < digits_limit) ++decimals;
    for (digits = scale(magnitude, decimals); decimals > 0 && digits % 10 == 0; --decimals) digits /= 10;
  }
  return spell(writer, __builtin_signbit(number), digits, decimals);
}

const String* ferry_lua_fixed_text(Arena* arena, double number, int decimals) {
  StringWriter writer(arena, 24);
  const double magnitude = __builtin_fabs(number);
  if (decimals > 17 || !(magnitude < 1e15 && magnitude * power_of_ten(decimals) < 1e18))
    return writer.finish(true);
  return spell(writer, __builtin_signbit(number), scale(magnitude, decimals), decimals);
}

/// Reads the decimal numbers that one exact multiplication or division gives.
int ferry_lua_parse(const String* string, double* number) {
  if (string->partial) return unknown_text;
  int place = 0;
  const auto peek = [&](int ahead = 0) {
    return place + ahead < string->length ? bytes_of(string)[place + ahead] : 0;
  };
  const auto skip_spaces = [&] {
    while (peek() == ' ' || (peek() >= '\t' && peek() <= '\r')) ++place;
  };
  const auto read_sign = [&] {
    const int sign = peek() == '-' ? -1 : 1;
    place += peek() == '-' || peek() == '+';
    return sign;
  };
  const auto read_digits = [&](double& value) {
    const int start = place;
    for (; peek() >= '0' && peek() <= '9'; ++place) value = 10 * value + (peek() - '0');
    return place - start;
  };
  skip_spaces();
  const int sign = read_sign();
  const auto starts_with = [&](int first, int second) {
    return (peek() | ' ') == first && (peek(1) | ' ') == second;
  };
  if (starts_with('0', 'x') || starts_with('0', 'b') || (starts_with('i', 'n') && (peek(2) | ' ') == 'f') ||
      (starts_with('n', 'a') && (peek(2) | ' ') == 'n')) {
    return unknown_text;
  }
  double digits = 0, exponent = 0;
  const int whole = read_digits(digits);
  place += peek() == '.';
  const int decimals = read_digits(digits);
  if (whole + decimals == 0) return 0;
  if ((peek() | ' ') == 'e') {
    ++place;
    const int direction = read_sign();
    if (read_digits(exponent) == 0) return 0;
    exponent *= direction;
  }
  skip_spaces();
  if (place != string->length) return 0;
  exponent -= decimals;
  if (digits >= 0x1p53 || __builtin_fabs(exponent) > 22) return unknown_text;
  *number = sign * (exponent < 0 ? digits / power_of_ten(-exponent) : digits * power_of_ten(exponent));
  return 1;
}

const String* ferry_lua_substring(Arena* arena, const String* string, double first, double last) {
  const double length = string->length;
  const auto from_start = [&](double index) {
    index = __builtin_trunc(index);
    return index < 0 ? index + length + 1 : index;
  };
  const int begin = __builtin_fmin(__builtin_fmax(from_start(first) - 1, 0), length);
  const int end = __builtin_fmin(__builtin_fmax(from_start(last), begin), length);
  StringWriter writer(arena, end - begin);
  writer.put(string, begin, end);
  return writer.finish();
}

const String* ferry_lua_character(Arena* arena, int code) {
  StringWriter writer(arena, 1);
  writer.put(code);
  return writer.finish();
}

}  // namespace ferry::lua
