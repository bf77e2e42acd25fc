// What each compiled file carries: its unoptimised IR, and the host addresses of what that IR names.
// Users' object files hold this layout, so a change needs a new format number and a reader for the old one.
#pragma once

#include <cstdint>

#include "format/hash.hpp"

namespace ferry::abi {

inline constexpr std::uint32_t unit_format = 2;

/// A global in the bitcode: an array whose k-th element is the value that has the k-th address.
inline constexpr const char* symbol_list_name = "ferry.symbols";

/// An attribute in the bitcode, on each function that the unit's code could call through a pointer.
inline constexpr const char* address_taken_attribute = "ferry-address-taken";

/// Attributes in the bitcode, on thread variables. They say what the facts of the same names do.
inline constexpr const char* scratch_attribute = "ferry-scratch";
inline constexpr const char* initialises_attribute = "ferry-initialises";

/// When several units list one address, the lowest kind says best what is there.
enum class SymbolKind : std::uint8_t {
  definition,      // this unit's IR describes what is at the address, unless that lies in another library
  exported,        // where the name of the next entry, a definition, leads
  declaration,     // null if the host's optimiser removed every use
  thread_variable  // the address is of a ThreadAccessor
};

/// Returns the calling thread's copy. The argument matters only to a symbol that `initialises`.
using ThreadAccessor = void* (*)(bool initialise);

/// What tells apart the symbols at one address, and what the runtime must know of thread variables.
struct SymbolFacts {
  enum Flag : std::uint32_t {
    function = 1,
    constant = 2,
    scratch = 4,       // a thread variable that is one function's working space
    plain = 8,         // a thread variable that holds only numbers, and guards no initialiser
    exposed = 16,      // a thread variable or OpenMP call that other files, or calls through pointers, reach
    initialises = 32,  // the guard of the initialisers of its file's thread variables
  };

  std::uint32_t name;  // a hash, or 0 if no other file can name the symbol
  std::uint32_t flags;
  std::uint64_t size;  // of a variable
};

struct Unit {
  std::uint32_t format;
  std::uint32_t symbol_count;
  Hash hash;  // of the bitcode
  const char* bitcode;
  std::uint64_t bitcode_size;
  const Address* addresses;
  const SymbolKind* kinds;
  const SymbolFacts* facts = nullptr;  // from format 2 on
};

}  // namespace ferry::abi

/// Each unit calls these when it is loaded and unloaded, if the process has ferry's library.
extern "C" void ferry_register_unit(const ferry::abi::Unit* unit);
extern "C" void ferry_unregister_unit(const ferry::abi::Unit* unit);
