// A loaded function's parameters and result, as a front end describes them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "ferry/shape.hpp"

namespace ferry::abi {

/// One scalar: a whole parameter, or a leaf of a struct.
struct Field {
  enum Kind : std::uint8_t {
    boolean,
    character,         // plain char: a letter or a number
    signed_integer,    // 1 to 16 bytes
    unsigned_integer,  // 1 to 16 bytes
    floating,          // IEEE, of 2, 4, 8 or 16 bytes
    extended,          // x87 long double, in 16 bytes
    text,              // char[size], padded with zeros
    opaque,            // a pointer, a union or anything else that a table cannot hold
  };

  std::string path;  // "" for a scalar; "strike", "centre.x", "weights[2]"; "re" and "im" when complex
  Kind kind = opaque;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
  std::uint8_t bit_offset = 0;  // of a bit-field, from the byte at `offset`
  std::uint8_t bit_width = 0;   // 0 unless a bit-field
  std::vector<std::pair<std::string, std::int64_t>> enumerators;
  bool is_complex_part = false;

  void serialize(auto& archive) {
    archive(path, kind, offset, size, bit_offset, bit_width, enumerators, is_complex_part);
  }
};

/// A parameter or a result. For a pointer or a reference, the layout is that of what it points to.
struct Parameter {
  std::string name;
  std::string spelling;  // the type, as in the source
  detail::Shape shape{};
  bool writable = false;  // a pointer or reference to non-const: the function may give results there
  std::vector<Field> fields;
  bool is_array = false;  // a pointer through which the function may reach more than one element

  void serialize(auto& archive) {
    archive(name, spelling, shape.kind, shape.indirect, shape.size, shape.alignment, writable, fields,
            is_array);
  }
};

struct Signature {
  std::string name;      // with its namespaces
  std::string location;  // FILE:LINE
  std::vector<Parameter> parameters;
  Parameter result;          // of size 0 when the function returns nothing
  std::string unmappable;    // if not empty, why it cannot run over columns, with a remedy
  bool takes_copies = true;  // it cannot tell copies of its pointers' elements from the real ones

  /// The size of the largest element that a pointer parameter is given.
  std::size_t reach() const {
    std::size_t largest = 0;
    for (const Parameter& one : parameters)
      largest = std::max(largest, one.shape.indirect ? one.shape.size : 0);
    return largest;
  }

  void serialize(auto& archive) { archive(name, location, parameters, result, unmappable, takes_copies); }
};

}  // namespace ferry::abi
