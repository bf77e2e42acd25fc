// Nothing frees a string, so long ones share their bytes: a substring points into its source, and a join
// writes beside the longer operand if nothing is there yet. Then `s = s .. x` in a loop takes linear memory.
#include <array>

#include "support/lua/runtime.hpp"

namespace ferry::lua {
namespace {

using Byte = unsigned char;

constexpr int longest_copied = 48;

/// Strings use the bytes from `low` to `high`. Either is null once the strings at that end have moved out.
struct Buffer {
  Byte* begin;
  Byte* low;
  Byte* high;
  Byte* end;
};

/// Any string whose bytes are elsewhere.
struct Slice : String {
  Buffer* buffer;  // may be null
};

struct Character {
  String string;
  Byte code;
};

constexpr auto characters = [] {
  std::array<Character, 256> all{};
  for (int code = 0; code < 256; ++code) all[code] = {{1, 0, nullptr}, static_cast<Byte>(code)};
  return all;
}();

constexpr String empty{};

Buffer* new_buffer(Arena* arena, std::size_t before, std::size_t after) {
  auto* buffer = static_cast<Buffer*>(ferry_lua_allocate(arena, sizeof(Buffer) + before + after));
  auto* begin = reinterpret_cast<Byte*>(buffer + 1);
  *buffer = {begin, begin + before, begin + before, begin + before + after};
  return buffer;
}

Slice* new_slice(Arena* arena, const Byte* bytes, int length, Buffer* buffer) {
  auto* slice = static_cast<Slice*>(ferry_lua_allocate(arena, sizeof(Slice)));
  *slice = {{length, 0, bytes}, buffer};
  return slice;
}

Buffer* buffer_of(const String* string) {
  return string->elsewhere ? static_cast<const Slice*>(string)->buffer : nullptr;
}

/// The free bytes next to the string, or -1 if it cannot grow that way.
std::ptrdiff_t room_after(const String* string) {
  const Buffer* buffer = buffer_of(string);
  return buffer && buffer->high == string->elsewhere + string->length ? buffer->end - buffer->high : -1;
}

std::ptrdiff_t room_before(const String* string) {
  const Buffer* buffer = buffer_of(string);
  return buffer && buffer->low == string->elsewhere ? buffer->low - buffer->begin : -1;
}

Byte* copy(Byte* to, const String* from) { return copy_bytes(to, bytes_of(from), from->length); }

int partial_of_join(const String* left, const String* right) {
  return left->partial ? left->partial : right->partial ? left->length + right->partial : 0;
}

/// Leaves room only on the side where a string has just run out of it, since most are joined only once.
Buffer* buffer_for_join(Arena* arena, const String* left, const String* right, std::size_t length) {
  std::size_t before = 0, after = 0;
  if (left->length >= right->length && room_after(left) >= 0) {
    before = room_before(left) > 0 ? room_before(left) : 0;
    after = length;
    buffer_of(left)->high = nullptr;
  } else if (left->length < right->length && room_before(right) >= 0) {
    before = length;
    after = room_after(right) > 0 ? room_after(right) : 0;
    buffer_of(right)->low = nullptr;
  }
  return new_buffer(arena, before, length + after);
}

String* join_bytes(Arena* arena, const String* left, const String* right) {
  const std::size_t length = std::size_t(left->length) + right->length;
  if (length <= longest_copied) {
    String* result = new_string(arena, length);
    copy(copy(bytes_after(result), left), right);
    return result;
  }
  if (room_after(left) >= right->length) {
    Buffer* buffer = buffer_of(left);
    buffer->high = copy(buffer->high, right);
    return new_slice(arena, left->elsewhere, length, buffer);
  }
  if (room_before(right) >= left->length) {
    Buffer* buffer = buffer_of(right);
    copy(buffer->low -= left->length, left);
    return new_slice(arena, buffer->low, length, buffer);
  }
  Buffer* buffer = buffer_for_join(arena, left, right, length);
  buffer->high = copy(copy(buffer->low, left), right);
  return new_slice(arena, buffer->low, length, buffer);
}

}  // namespace

int ferry_lua_compare(const String* left, const String* right) {
  if (left == right) return 0;
  const int left_length = known_length(left), right_length = known_length(right);
  const int common = left_length < right_length ? left_length : right_length;
  const Byte *left_bytes = bytes_of(left), *right_bytes = bytes_of(right);
  for (int i = 0; i < common; ++i) {
    if (const int difference = left_bytes[i] - right_bytes[i]) return difference;
  }
  if ((left->partial && left_length == common) || (right->partial && right_length == common))
    return unknown_text;
  return (left_length > common) - (right_length > common);
}

[[gnu::noinline]] const String* ferry_lua_join(Arena* arena, const String* left, const String* right) {
  if (left->length == 0 && !left->partial) return right;
  if (right->length == 0 && !right->partial) return left;
  String* result = join_bytes(arena, left, right);
  result->partial = partial_of_join(left, right);
  return result;
}

const String* ferry_lua_substring(Arena* arena, const String* string, int first, int last) {
  const int size = string->length;
  if (first < 0) first += size + 1;
  if (last < 0) last += size + 1;
  if (first < 1) first = 1;
  if (last > size) last = size;
  if (first > last) return &empty;
  const Byte* bytes = bytes_of(string) + first - 1;
  const int length = last - first + 1;
  if (length == 1) return ferry_lua_character(*bytes);
  if (length > static_cast<int>(arena_alignment)) return new_slice(arena, bytes, length, buffer_of(string));
  String* result = new_string(arena, length);
  copy_bytes(bytes_after(result), bytes, length);
  return result;
}

const String* ferry_lua_character(int code) { return &characters[code].string; }

const String* ferry_lua_repeat(Arena* arena, const String* string, int count, const String* separator) {
  const std::size_t period = std::size_t(string->length) + separator->length;
  if (count <= 0 || period == 0) return &empty;
  String* result = new_string(arena, period * count - separator->length);
  Byte* end = copy(bytes_after(result), string);
  while (--count > 0) end = copy(copy(end, separator), string);
  return result;
}

const String* ferry_lua_reverse(Arena* arena, const String* string) {
  const int length = string->length;
  String* result = new_string(arena, length);
  const Byte* bytes = bytes_of(string);
  for (int i = 0; i < length; ++i) bytes_after(result)[i] = bytes[length - 1 - i];
  return result;
}

const String* ferry_lua_change_case(Arena* arena, const String* string, int first_letter) {
  const int length = string->length;
  const Byte* bytes = bytes_of(string);
  const auto changed = [&](int code) { return unsigned(code - first_letter) < 26 ? code ^ ' ' : code; };
  if (length == 1) return ferry_lua_character(changed(*bytes));
  String* result = new_string(arena, length);
  for (int i = 0; i < length; ++i) bytes_after(result)[i] = changed(bytes[i]);
  return result;
}

String* ferry_lua_new_text(Arena* arena) {
  Buffer* buffer = new_buffer(arena, 0, arena_alignment);
  return new_slice(arena, buffer->low, 0, buffer);
}

[[gnu::noinline]] void ferry_lua_append(Arena* arena, String* text, const String* more) {
  Buffer*& buffer = static_cast<Slice*>(text)->buffer;
  if (room_after(text) < more->length) {
    buffer = new_buffer(arena, 0, 2 * std::size_t(text->length) + more->length);
    buffer->high = copy(buffer->low, text);
    text->elsewhere = buffer->low;
  }
  buffer->high = copy(buffer->high, more);
  text->partial = partial_of_join(text, more);
  text->length += more->length;
}

}  // namespace ferry::lua
