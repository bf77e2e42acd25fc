// The header of NumPy's .npy files, versions 1 to 3:
//
//   \x93NUMPY | major | minor | length (2 bytes; 4 from version 2) | a Python dictionary | the elements
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cli/table/input_file.hpp"
#include "interface/signature.hpp"

namespace ferry::cli {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// One scalar of an element. A complex number is two, and a structured element any number.
struct NpyMember {
  abi::Field field;  // opaque if it is neither a number nor text
  std::string type;  // as the file gives it: "<f8"
  bool big_endian = false;
  bool unicode = false;  // text of four bytes to a character
};

struct NpyHeader {
  std::vector<NpyMember> members;
  std::size_t element_size = 0;
  bool structured = false;
  bool fortran_order = false;
  std::vector<std::uint64_t> shape;
  std::uint64_t element_count = 1;
};

/// Leaves the file at its first element.
NpyHeader read_npy_header(InputFile& file);

}  // namespace ferry::cli
