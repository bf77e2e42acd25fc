// What an object from `ferry build` carries beside its unit. Users' files hold these layouts.
//
// The format number also covers what a stored kernel assumes: the order of the `serialize` functions in
// kernel.hpp and recipe.hpp, and the layouts in this folder. A change to any of them needs a new number and
// a reader for the old one.
#pragma once

#include <cstdint>

#include "ferry/loop.hpp"
#include "format/unit.hpp"

namespace ferry::abi {

inline constexpr std::uint32_t precompiled_format = 2;

/// The context of a strided body. Item i's element of column k is at `data + i * stride`.
struct Strided {
  static constexpr std::size_t max_columns = 8;

  struct Column {
    void* data;
    std::uint64_t stride;
  };

  void* context;
  Column columns[max_columns];
};

struct PrecompiledLoop {
  detail::Body body;
  /// If the sizes of the loop's columns are known only at launch, the kernels are of this body, which has no
  /// columns and calls the other.
  detail::Body strided;
};

struct Precompiled {
  // Every format starts with these three, so that an earlier ferry knows which loops to refuse.
  std::uint32_t format;
  std::uint32_t loop_count;
  const PrecompiledLoop* loops;

  const Unit* unit;
  const char* kernels;  // 8 bytes that count the rest, then a vector of StoredKernel
};

/// Describes NAME_map. The columns have no data.
struct MapFunction {
  const char* name;
  detail::Body body;
  std::uint64_t column_count;
  const detail::Column* columns;
};

/// How to give a function's pointer parameters the real elements (runtime/load/elements.hpp).
struct Pointers {
  detail::Body body;
  const bool* is_pointer;  // for each column
  std::uint64_t reach;     // the size of the largest element
};

}  // namespace ferry::abi

extern "C" void ferry_register_precompiled(const ferry::abi::Precompiled* object);
extern "C" void ferry_unregister_precompiled(const ferry::abi::Precompiled* object);
/// The whole of NAME_map. It has one array for each column, and returns a status of the C interface.
extern "C" int ferry_run_map(const ferry::abi::MapFunction* function, std::size_t count, void* const* arrays);
/// The same, for a function that may need real elements. If it always does, `function` has no body.
extern "C" int ferry_run_pointer_map(const ferry::abi::MapFunction* function, std::size_t count,
                                     void* const* arrays, const ferry::abi::Pointers* pointers);
