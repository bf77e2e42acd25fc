// How Lua's values lie in memory. Generated code, the run-time functions and the snapshot all follow this.
//
// A table is a row of slots, one for each field that the program names, then a Store if it needs one, then
// an array if its indices are known to be small. A closure is a row of slots, one for each upvalue.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ferry::lua {

/// Says what a value is. Each constant string, and each kind of table, function and cdata that a program
/// can meet, has a tag of its own after these.
using Tag = std::int32_t;
constexpr Tag nil_tag = -1;
constexpr Tag false_tag = 0;
constexpr Tag true_tag = 1;
constexpr Tag number_tag = 2;
constexpr Tag text_tag = 3;  // a string that is not a constant of the program

struct Slot {
  Tag tag;
  double number;  // or the bits of a 64-bit integer
  const void* object;
};

/// Elements are slots, or doubles where only numbers are stored. Either way, bytes of this value are nil.
constexpr unsigned char nil_byte = 0xff;

/// A partial string may be passed on, but only its start looked into. The rest is a guess, for messages.
struct String {
  std::int32_t length;
  std::int32_t partial;            // 0, or 1 more than the number of bytes that are known
  const unsigned char* elsewhere;  // its bytes, or null if they follow it
};

/// What string.format is to do with one argument.
struct Conversion {
  enum Flag : std::uint8_t { left = 1, plus = 2, zeros = 4, space = 8, alternative = 16 };
  static constexpr std::uint8_t no_precision = 255;

  char letter;
  std::uint8_t flags = 0;
  std::uint8_t width = 0;
  std::uint8_t precision = no_precision;
};

struct Node {
  Slot key;
  Slot value;  // under a number key, it has the form of an element
};

/// The part of a table that grows. All zeros is empty.
struct Store {
  std::byte* array;  // holds every whole-number key from 0 up to `capacity`
  std::int32_t capacity;
  std::int32_t border;  // where the search for the length starts
  Node* nodes;
  std::int32_t node_capacity;
  std::int32_t node_count;
  std::int32_t misses;  // indices past the array that were added since its elements were last counted
};

/// An item's memory, which is freed all at once when it ends. All zeros is empty.
struct Arena {
  std::byte* next;
  std::size_t left;
  void* blocks;  // each starts with the address of the one before
  std::size_t total;
  void* spares;  // arrays and nodes that tables have outgrown
};

constexpr std::size_t arena_limit = std::size_t{256} << 20;
constexpr std::size_t arena_alignment = 16;

/// In a traversal, array elements come first, then nodes from this position on.
constexpr std::int32_t first_node_position = 1 << 29;

}  // namespace ferry::lua
