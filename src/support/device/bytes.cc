// Long copies and fills. NVPTX's own expansion waits for each byte before it asks for the next.
#include "support/device/device.hpp"

namespace {

using Word [[gnu::may_alias]] = std::uint64_t;

/// `step` is 1 or -1. Each group is loaded whole before it is stored, so that its loads overlap.
template <class T>
void move_elements(T* to, const T* from, std::uint64_t count, std::int64_t step) {
  constexpr int group = 8;
  std::int64_t at = step > 0 ? 0 : static_cast<std::int64_t>(count) - 1;
  for (; count >= group; count -= group, at += group * step) {
    T held[group];
#pragma unroll
    for (int k = 0; k < group; ++k) held[k] = from[at + k * step];
#pragma unroll
    for (int k = 0; k < group; ++k) to[at + k * step] = held[k];
  }
  for (; count > 0; --count, at += step) to[at] = from[at];
}

std::uint64_t bits(const void* pointer) { return reinterpret_cast<std::uint64_t>(pointer); }

}  // namespace

extern "C" {

[[gnu::noinline]] void ferry_device_move(char* to, const char* from, std::uint64_t size) {
  const std::int64_t step = bits(to) - bits(from) >= size ? 1 : -1;
  if ((bits(to) | bits(from) | size) % sizeof(Word) == 0) {
    move_elements(reinterpret_cast<Word*>(to), reinterpret_cast<const Word*>(from), size / sizeof(Word),
                  step);
  } else {
    move_elements(to, from, size, step);
  }
}

[[gnu::noinline]] void ferry_device_fill(char* to, std::uint8_t byte, std::uint64_t size) {
  char* const end = to + size;
  while (to != end && bits(to) % sizeof(Word) != 0) *to++ = static_cast<char>(byte);
  for (; end - to >= 8; to += sizeof(Word)) *reinterpret_cast<Word*>(to) = byte * 0x0101010101010101;
  while (to != end) *to++ = static_cast<char>(byte);
}
}
