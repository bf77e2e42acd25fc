// The arithmetic of <stdlib.h> and <inttypes.h>, and the generators whose state is the caller's.
#include <strings.h>

#include <cinttypes>
#include <cstdlib>

namespace {

/// POSIX's 48-bit linear congruential generator, with its default multiplier.
std::uint64_t advance(unsigned short* words) {
  std::uint64_t state = words[0] | std::uint64_t{words[1]} << 16 | std::uint64_t{words[2]} << 32;
  state = (state * 0x5DEECE66D + 11) % (std::uint64_t{1} << 48);
  for (int word = 0; word < 3; ++word) words[word] = state >> (16 * word);
  return state;
}

}  // namespace

extern "C" {

int abs(int value) noexcept { return value < 0 ? -value : value; }
long labs(long value) noexcept { return value < 0 ? -value : value; }
long long llabs(long long value) noexcept { return labs(value); }
std::intmax_t imaxabs(std::intmax_t value) noexcept { return labs(value); }

div_t div(int top, int bottom) noexcept { return {top / bottom, top % bottom}; }
ldiv_t ldiv(long top, long bottom) noexcept { return {top / bottom, top % bottom}; }
lldiv_t lldiv(long long top, long long bottom) noexcept { return {top / bottom, top % bottom}; }
imaxdiv_t imaxdiv(std::intmax_t top, std::intmax_t bottom) noexcept { return {top / bottom, top % bottom}; }

int ffs(int value) noexcept { return __builtin_ffs(value); }
int ffsl(long value) noexcept { return __builtin_ffsl(value); }
int ffsll(long long value) noexcept { return __builtin_ffsll(value); }

double erand48(unsigned short* state) noexcept { return static_cast<double>(advance(state)) * 0x1p-48; }
long nrand48(unsigned short* state) noexcept { return advance(state) >> 17; }
long jrand48(unsigned short* state) noexcept { return static_cast<std::int32_t>(advance(state) >> 16); }
}
