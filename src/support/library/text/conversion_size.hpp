#pragma once

namespace ferry::library {

/// Reads the size letters of a printf or scanf conversion, as a number of bits. 128 is long double.
inline int read_size(const char*& at) {
  int bits = 32;
  for (;; ++at) {
    if (*at == 'h') {
      bits /= 2;
    } else if (*at == 'l' || *at == 'j' || *at == 'z' || *at == 't') {
      bits = 64;
    } else if (*at == 'L') {
      bits = 128;
    } else {
      return bits;
    }
  }
}

}  // namespace ferry::library
