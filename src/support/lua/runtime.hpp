// What generated code calls. `stride` is the size of a table's elements.
#pragma once

#include "support/lua/layout.hpp"

namespace ferry::lua {
extern "C" {

/// Whoever links these functions defines the first two.
void* ferry_lua_allocate(Arena* arena, std::size_t bytes);
[[noreturn]] void ferry_lua_exhausted(void* blocks);
void ferry_lua_release(void* blocks);

/// The value under a key that is outside the array. A missing key gives a nil, which must not be written.
const void* ferry_lua_find(const Store* store, Tag tag, double number, const void* object);
/// The same for writing: a missing key is added.
void* ferry_lua_place(Arena* arena, Store* store, int stride, Tag tag, double number, const void* object);
void ferry_lua_grow(Arena* arena, Store* store, int stride, int capacity);
int ferry_lua_length(Store* store, int stride);
int ferry_lua_array_length(const std::byte* array, int capacity, int stride);

/// The position after the key's own, in a traversal.
int ferry_lua_position(const Store* store, Tag tag, double number, const void* object);
/// The first element or node in use from that position on, or -1.
int ferry_lua_next_index(const std::byte* array, int capacity, int stride, int position);
int ferry_lua_next_node(const Store* store, int stride, int position);

/// Negative, zero or positive. The order of partial strings may be `unknown_text`.
int ferry_lua_compare(const String* left, const String* right);
const String* ferry_lua_join(Arena* arena, const String* left, const String* right);
/// The positions are string.sub's.
const String* ferry_lua_substring(Arena* arena, const String* string, int first, int last);
const String* ferry_lua_character(int code);
const String* ferry_lua_repeat(Arena* arena, const String* string, int count, const String* separator);
const String* ferry_lua_reverse(Arena* arena, const String* string);
/// Changes the case of the 26 letters from `first_letter` on.
const String* ferry_lua_change_case(Arena* arena, const String* string, int first_letter);

/// An empty string that the next two functions lengthen. Nothing else may see it until it is complete.
String* ferry_lua_new_text(Arena* arena);
void ferry_lua_append(Arena* arena, String* text, const String* more);
void ferry_lua_append_number(Arena* arena, String* text, double number);

const String* ferry_lua_number_text(Arena* arena, double number);
// `conversion` holds the bytes of a Conversion.
const String* ferry_lua_format_real(Arena* arena, double number, std::uint32_t conversion);
const String* ferry_lua_format_integer(Arena* arena, std::uint64_t bits, std::uint32_t conversion);
const String* ferry_lua_format_string(Arena* arena, const String* string, std::uint32_t conversion);
/// As bit.tohex.
const String* ferry_lua_hexadecimal(Arena* arena, std::uint64_t bits, int digits);

// These give 1 for success, 0 for failure, or `unknown_text`.
int ferry_lua_parse(const String* string, double* number);
/// `bounds` gets the offsets at which the match begins and ends, and then those of each capture.
int ferry_lua_match(const String* subject, const String* pattern, int start, int* bounds);

/// As LuaJIT defines them for 64-bit integers, whatever the operands.
std::int64_t ferry_lua_divide(std::int64_t left, std::int64_t right, int is_unsigned);
std::int64_t ferry_lua_remainder(std::int64_t left, std::int64_t right, int is_unsigned);
std::int64_t ferry_lua_power(std::int64_t base, std::int64_t exponent, int is_unsigned);
}

/// The answer depends on text that is not kept.
constexpr int unknown_text = 1 << 16;

inline const unsigned char* bytes_of(const String* string) {
  return string->elsewhere ? string->elsewhere : reinterpret_cast<const unsigned char*>(string + 1);
}

inline int known_length(const String* string) {
  return string->partial ? string->partial - 1 : string->length;
}

/// The caller fills in the bytes, which follow it.
inline String* new_string(Arena* arena, std::size_t length) {
  auto* string = static_cast<String*>(ferry_lua_allocate(arena, sizeof(String) + length));
  *string = {static_cast<std::int32_t>(length), 0, nullptr};
  return string;
}

inline unsigned char* bytes_after(String* string) { return reinterpret_cast<unsigned char*>(string + 1); }

/// Returns the end of the copy.
inline unsigned char* copy_bytes(unsigned char* to, const unsigned char* from, int count) {
  for (int i = 0; i < count; ++i) to[i] = from[i];
  return to + count;
}

}  // namespace ferry::lua
