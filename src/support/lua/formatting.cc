// The conversions of string.format. They are C's, except that LuaJIT rounds a tie away from zero.
#include <bit>

#include "support/lua/runtime.hpp"

namespace ferry::lua {
namespace {

using Byte = unsigned char;

constexpr Conversion as_tostring{'g', 0, 0, 14};
constexpr int fraction_bits = 52;
constexpr std::uint64_t hidden_bit = std::uint64_t{1} << fraction_bits;

/// A finite magnitude, as significand * 2^exponent.
struct Binary {
  explicit Binary(double magnitude) {
    const auto bits = std::bit_cast<std::uint64_t>(magnitude);
    const int biased = static_cast<int>(bits >> fraction_bits);
    significand = (bits & (hidden_bit - 1)) | (biased == 0 ? 0 : hidden_bit);
    exponent = significand == 0 ? -fraction_bits : (biased == 0 ? 1 : biased) - 1075;
  }

  std::uint64_t significand;
  int exponent;
};

/// Every decimal digit of a double. Place 0 is that of the units, and place -1 that of the tenths.
class Decimal {
 public:
  explicit Decimal(Binary binary) {
    if (binary.significand == 0) return;
    const int zeros = std::countr_zero(binary.significand);
    const int exponent = binary.exponent + zeros;
    append(binary.significand >> zeros);
    scale_ = exponent < 0 ? -exponent : 0;  // since 2^-n is 5^n / 10^n
    for (int left = exponent < 0 ? -exponent : exponent; left > 0;) {
      std::uint64_t factor = 1;
      for (; left > 0 && factor < limb_base; --left) factor *= exponent < 0 ? 5 : 2;
      multiply(factor);
    }
  }

  int digit(int place) const {
    const int index = place + scale_;
    if (index < 0 || index >= count_ * limb_digits) return 0;
    return limbs_[index / limb_digits] / power_of_ten(index % limb_digits) % 10;
  }

  int first_place() const {
    if (count_ == 0) return 0;
    int place = count_ * limb_digits - 1 - scale_;
    while (digit(place) == 0) --place;
    return place;
  }

  /// The digits after `place` mean nothing afterwards.
  void round(int place) {
    if (digit(place - 1) < 5) return;
    const int index = place - 1 + scale_;
    std::uint64_t carry = 5 * power_of_ten(index % limb_digits);
    for (int i = index / limb_digits; i < count_; ++i, carry /= limb_base) {
      carry += limbs_[i];
      limbs_[i] = carry % limb_base;
    }
    append(carry);
  }

 private:
  static constexpr int limb_digits = 9;
  static constexpr std::uint32_t limb_base = 1'000'000'000;
  static constexpr int most_digits = 768;

  static std::uint32_t power_of_ten(int exponent) {
    std::uint32_t power = 1;
    while (exponent-- > 0) power *= 10;
    return power;
  }

  void append(std::uint64_t carry) {
    for (; carry != 0; carry /= limb_base) limbs_[count_++] = carry % limb_base;
  }

  void multiply(std::uint64_t factor) {
    std::uint64_t carry = 0;
    for (int i = 0; i < count_; ++i, carry /= limb_base) {
      carry += limbs_[i] * factor;
      limbs_[i] = carry % limb_base;
    }
    append(carry);
  }

  std::uint32_t limbs_[most_digits / limb_digits + 1];
  int count_ = 0;
  int scale_ = 0;
};

/// The text of one number, before it is padded.
class Speller {
 public:
  explicit Speller(Conversion conversion) : conversion_(conversion) {}

  [[gnu::noinline]] void spell_integer(std::uint64_t bits) {
    const char letter = lower_letter();
    if (letter == 'd' || letter == 'i') {
      const bool is_negative = static_cast<std::int64_t>(bits) < 0;
      put_sign(is_negative);
      if (is_negative) bits = -bits;
    } else if (letter == 'x' && has(Conversion::alternative) && bits != 0) {
      put_base_prefix();
    }
    prefix_ = length_;
    if (conversion_.precision != Conversion::no_precision) conversion_.flags &= ~Conversion::zeros;
    int least = precision_or(1);
    const int base = letter == 'x' ? 16 : letter == 'o' ? 8 : 10;
    if (base == 8 && has(Conversion::alternative)) {
      put('0');
      --least;
    }
    put_digits(bits, base, least);
  }

  [[gnu::noinline]] void spell_real(double number) {
    const double magnitude = __builtin_fabs(number);
    if (number == number) {
      put_sign(__builtin_signbit(number));
    } else if (has(Conversion::space)) {
      put(' ');
    }
    prefix_ = length_;
    if (!__builtin_isfinite(number)) {
      conversion_.flags &= ~Conversion::zeros;
      for (const char* name = number == number ? "inf" : "nan"; *name; ++name) put_letter(*name);
    } else if (lower_letter() == 'a') {
      put_hexadecimal(Binary(magnitude));
    } else {
      put_decimal(Binary(magnitude));
    }
  }

  /// As tostring.
  void spell_number(double number) {
    const bool is_whole = number != 0 && __builtin_fabs(number) < 1e14 && number == __builtin_trunc(number);
    conversion_ = is_whole ? Conversion{'d'} : as_tostring;
    is_whole ? spell_integer(static_cast<std::int64_t>(number)) : spell_real(number);
  }

  void append_to(Arena* arena, String* text) {
    text_.string = {length_, 0, nullptr};
    ferry_lua_append(arena, text, &text_.string);
  }

  [[gnu::noinline]] const String* padded(Arena* arena) const {
    const int padding = conversion_.width > length_ ? conversion_.width - length_ : 0;
    const bool zeros = has(Conversion::zeros) && !has(Conversion::left);
    const int before = has(Conversion::left) ? length_ : zeros ? prefix_ : 0;
    String* result = new_string(arena, length_ + padding);
    Byte* end = copy_bytes(bytes_after(result), text_.bytes, before);
    for (int i = 0; i < padding; ++i) *end++ = zeros ? '0' : ' ';
    copy_bytes(end, text_.bytes + before, length_ - before);
    return result;
  }

 private:
  static constexpr int longest = 416;  // of %.99f, with a sign and 309 digits before the point

  bool has(Conversion::Flag flag) const { return conversion_.flags & flag; }
  char lower_letter() const { return conversion_.letter | ' '; }
  int precision_or(int otherwise) const {
    return conversion_.precision == Conversion::no_precision ? otherwise : conversion_.precision;
  }

  void put(int byte) { text_.bytes[length_++] = byte; }
  void put_letter(int lower) { put(conversion_.letter == lower_letter() ? lower : lower ^ ' '); }
  void put_digit(int digit) { digit < 10 ? put('0' + digit) : put_letter('a' + digit - 10); }

  void put_sign(bool is_negative) {
    if (is_negative || has(Conversion::plus) || has(Conversion::space))
      put(is_negative ? '-' : has(Conversion::plus) ? '+' : ' ');
  }

  void put_base_prefix() {
    put('0');
    put_letter('x');
  }

  [[gnu::noinline]] void put_digits(std::uint64_t number, int base, int least) {
    const int start = length_;
    for (; number != 0 || least > 0; --least) {
      const std::uint64_t rest = base == 10 ? number / 10 : number >> (base == 16 ? 4 : 3);
      put_digit(number - rest * base);
      number = rest;
    }
    for (int low = start, high = length_ - 1; low < high; ++low, --high) {
      const Byte kept = text_.bytes[low];
      text_.bytes[low] = text_.bytes[high];
      text_.bytes[high] = kept;
    }
  }

  void put_exponent(int letter, int exponent, int least_digits) {
    put_letter(letter);
    put(exponent < 0 ? '-' : '+');
    put_digits(exponent < 0 ? -exponent : exponent, 10, least_digits);
  }

  void put_hexadecimal(Binary binary) {
    constexpr int all_digits = fraction_bits / 4;
    for (; binary.significand != 0 && binary.significand < hidden_bit; --binary.exponent)
      binary.significand *= 2;
    const int digits = precision_or(all_digits - std::countr_zero(binary.significand | hidden_bit) / 4);
    if (digits < all_digits) binary.significand += hidden_bit >> (4 * digits + 1);
    put_base_prefix();
    prefix_ = length_;
    for (int i = 0; i <= digits; ++i) {
      put_digit(i <= all_digits ? binary.significand >> (fraction_bits - 4 * i) & 15 : 0);
      if (i == 0 && (digits > 0 || has(Conversion::alternative))) put('.');
    }
    put_exponent('p', binary.exponent + fraction_bits, 1);
  }

  void put_decimal(Binary binary) {
    Decimal decimal(binary);
    const char letter = lower_letter();
    const int decimals = precision_or(6) - (letter == 'g' && precision_or(6) > 0);
    decimal.round((letter == 'f' ? 0 : decimal.first_place()) - decimals);
    const int first = decimal.first_place();
    int last = (letter == 'f' ? 0 : first) - decimals;
    const bool has_exponent = letter == 'e' || (letter == 'g' && (first < -4 || first > decimals));
    const int units = has_exponent ? first : 0;
    if (letter == 'g' && !has(Conversion::alternative)) {
      while (last < units && decimal.digit(last) == 0) ++last;
    }
    for (int place = first > units ? first : units; place >= last; --place) {
      put('0' + decimal.digit(place));
      if (place == units && (last < units || has(Conversion::alternative))) put('.');
    }
    if (has_exponent) put_exponent('e', first, 2);
  }

  struct Text {
    String string;
    Byte bytes[longest];
  };

  Conversion conversion_;
  Text text_;
  int length_ = 0;
  int prefix_ = 0;  // the length of the sign and the base, which zeros follow
};

/// As %q. With nowhere to write, it only counts.
std::size_t quote(const String* string, Byte* to) {
  std::size_t length = 0;
  const auto put = [&](int byte) {
    if (to) to[length] = byte;
    ++length;
  };
  const Byte* bytes = bytes_of(string);
  put('"');
  for (int i = 0; i < string->length; ++i) {
    const int code = bytes[i];
    const bool is_control = code < ' ' || code == 127;
    if (is_control || code == '"' || code == '\\') put('\\');
    if (!is_control || code == '\n') {
      put(code);
      continue;
    }
    const bool digit_follows = i + 1 < string->length && bytes[i + 1] >= '0' && bytes[i + 1] <= '9';
    if (code >= 100 || digit_follows) put('0' + code / 100);
    if (code >= 10 || digit_follows) put('0' + code / 10 % 10);
    put('0' + code % 10);
  }
  put('"');
  return length;
}

}  // namespace

[[gnu::noinline]] const String* ferry_lua_number_text(Arena* arena, double number) {
  Speller speller(as_tostring);
  speller.spell_number(number);
  return speller.padded(arena);
}

[[gnu::noinline]] void ferry_lua_append_number(Arena* arena, String* text, double number) {
  Speller speller(as_tostring);
  speller.spell_number(number);
  speller.append_to(arena, text);
}

[[gnu::noinline]] const String* ferry_lua_format_real(Arena* arena, double number, std::uint32_t conversion) {
  Speller speller(std::bit_cast<Conversion>(conversion));
  speller.spell_real(number);
  return speller.padded(arena);
}

[[gnu::noinline]] const String* ferry_lua_format_integer(Arena* arena, std::uint64_t bits,
                                                         std::uint32_t conversion) {
  Speller speller(std::bit_cast<Conversion>(conversion));
  speller.spell_integer(bits);
  return speller.padded(arena);
}

const String* ferry_lua_hexadecimal(Arena* arena, std::uint64_t bits, int digits) {
  const unsigned count = digits < 0 ? 0U - digits : digits;
  if (count < 16) bits &= (std::uint64_t{1} << 4 * count) - 1;
  const Conversion conversion{digits < 0 ? 'X' : 'x', 0, 0, static_cast<std::uint8_t>(count)};
  return ferry_lua_format_integer(arena, bits, std::bit_cast<std::uint32_t>(conversion));
}

[[gnu::noinline]] const String* ferry_lua_format_string(Arena* arena, const String* string,
                                                        std::uint32_t conversion) {
  const auto [letter, flags, width, precision] = std::bit_cast<Conversion>(conversion);
  String* result = nullptr;
  if (letter == 'q') {
    result = new_string(arena, quote(string, nullptr));
    quote(string, bytes_after(result));
  } else {
    const bool is_cut = letter == 's' && precision != Conversion::no_precision && precision < string->length;
    const int length = is_cut ? precision : string->length;
    const int padding = width > length ? width - length : 0;
    result = new_string(arena, length + padding);
    for (int i = 0; i < padding; ++i) bytes_after(result)[flags & Conversion::left ? length + i : i] = ' ';
    copy_bytes(bytes_after(result) + (flags & Conversion::left ? 0 : padding), bytes_of(string), length);
  }
  result->partial = string->partial != 0;
  return result;
}

}  // namespace ferry::lua
