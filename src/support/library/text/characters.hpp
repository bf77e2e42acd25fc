// Characters in the C locale.
#pragma once

namespace ferry::library {

constexpr bool is_digit(int letter) { return letter >= '0' && letter <= '9'; }
constexpr bool is_lower(int letter) { return letter >= 'a' && letter <= 'z'; }
constexpr bool is_upper(int letter) { return letter >= 'A' && letter <= 'Z'; }
constexpr bool is_space(int letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }
constexpr int to_lower(int letter) { return is_upper(letter) ? letter - 'A' + 'a' : letter; }
constexpr int to_upper(int letter) { return is_lower(letter) ? letter - 'a' + 'A' : letter; }

constexpr const char* skip_space(const char* at) {
  while (is_space(*at)) ++at;
  return at;
}

/// Letters count from 10. Anything else is 36, a digit of no base.
constexpr int digit_value(int letter) {
  if (is_digit(letter)) return letter - '0';
  return is_lower(to_lower(letter)) ? to_lower(letter) - 'a' + 10 : 36;
}

}  // namespace ferry::library
