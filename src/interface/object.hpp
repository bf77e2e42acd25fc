// What `ferry build` and the compiler tell each other about an object file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ferry/loop.hpp"
#include "format/unit.hpp"

namespace ferry::abi {

struct ObjectRequest {
  struct Map {
    std::string name;        // of the function to define
    std::uint32_t function;  // its place among the module's exports
    std::string unmappable;  // the error, if that has no body
    std::vector<detail::Column> columns;
    bool takes_copies = true;
    /// If pointer parameters may need the real elements, the columns as they then are.
    std::vector<detail::Column> columns_in_place;
  };

  std::string bitcode;
  std::vector<Map> maps;
};

/// An object that lacks only its kernels.
struct ObjectDraft {
  struct Symbol {
    SymbolKind kind;
    /// The first entry of the unit's table with the same address, or nothing if this one will be null.
    std::optional<std::uint32_t> same_as;
    std::string name;  // unless it is private
    bool is_defined = false;
  };

  struct Loop {
    std::uint32_t body;  // in the unit's table
    std::vector<detail::Column> columns;
  };

  std::string native_bitcode;
  std::string unit_bitcode;
  Hash unit_hash;
  std::vector<Symbol> symbols;
  std::vector<Loop> loops;
};

}  // namespace ferry::abi
