// What each compiled file carries: its unoptimised IR, and the host addresses of what that IR names.
// Users' object files hold this layout, so a change needs a new format number and a reader for the old one.
#pragma once

#include <cstdint>

#include "abi/hash.hpp"

namespace ferry::abi {

inline constexpr std::uint32_t unit_format = 1;

/// A global in the bitcode: an array whose k-th element is the value that has the k-th address.
inline constexpr const char* symbol_list_name = "ferry.symbols";

/// An attribute in the bitcode, on each function that the unit's code could call through a pointer.
inline constexpr const char* address_taken_attribute = "ferry-address-taken";

/// When several units list one address, the lowest kind says best what is there.
enum class SymbolKind : std::uint8_t {
  definition,      // this unit's IR describes what is at the address
  exported,        // the same, unless the dynamic linker chose another unit's definition
  declaration,     // null if the host's optimiser removed every use
  thread_variable  // the address is of a function that returns the calling thread's copy
};

struct Unit {
  std::uint32_t format;
  std::uint32_t symbol_count;
  Hash hash;  // of the bitcode
  const char* bitcode;
  std::uint64_t bitcode_size;
  const Address* addresses;
  const SymbolKind* kinds;
};

}  // namespace ferry::abi

/// Each unit calls these when it is loaded and unloaded, if the process has ferry's library.
extern "C" void ferry_register_unit(const ferry::abi::Unit* unit);
extern "C" void ferry_unregister_unit(const ferry::abi::Unit* unit);
