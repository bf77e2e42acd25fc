// A compiled kernel, as the cache and objects from `ferry build` hold it.
#pragma once

#include <string>
#include <vector>

#include "format/recipe.hpp"

namespace ferry::abi {

/// Set in the index of a thread variable, it means the calling thread's copy instead of the accessor.
inline constexpr std::uint32_t callers_copy = 1U << 31;

/// As the definition in a Link: the name is a weak one that nothing defines.
inline SymbolId nowhere() { return {{}, 0, "-"}; }

/// A CPU kernel's library may export these. The first is a string that says why only the calling thread can
/// run the items. The second is a byte that holds an Unseen.
inline constexpr const char* needs_caller_name = "ferry_needs_caller";
inline constexpr const char* unseen_name = "ferry_unseen";
/// Defined if a CPU's kernel gives the very bits that the program's own code would.
inline constexpr const char* rounds_as_native_name = "ferry_rounds_as_native";

/// How a CPU kernel reaches the program's own machine code.
enum class Unseen : std::uint8_t { never, through_pointers, by_name };

/// `traced` is the emulated device, with a kernel that reports its accesses and has no code for a GPU.
enum class Target : std::uint8_t { cpu, gpu, emulated, traced };

/// Of a CPU kernel. The last three are the levels x86-64, x86-64-v3 and x86-64-v4.
enum class InstructionSet : std::uint8_t { this_cpu, sse2, avx2, avx512 };

/// What earlier runs have taught. A wrong hint costs time, never correctness.
struct Hints {
  std::vector<SymbolId> targets;         // where indirect calls have landed
  std::vector<SymbolId> casted_targets;  // those among them that are called through another type
  bool guess_targets = false;            // also take every function that such a call could reach
  bool specialise = true;
  std::vector<Range> unfetchable;  // accesses with these ranges are checked
  bool check_everything = false;
  bool misaligned = false;       // the code reads or writes at addresses that only x86 tolerates
  bool recurses_deeply = false;  // Kernel stores it, as format 1 has only the others
  bool complains = false;        // items write to the standard error; it is not stored

  void serialize(auto& archive) {
    archive(targets, casted_targets, guess_targets, specialise, unfetchable, check_everything, misaligned);
  }
};

/// Where a device thread can stop.
struct Site {
  std::string line;     // FILE:LINE
  std::string refusal;  // if a GPU cannot do what is there: what, the call chain and a remedy

  bool operator==(const Site&) const = default;
  void serialize(auto& archive) { archive(line, refusal); }
};

/// The parts of a transaction that a GPU's kernel needs.
struct Needs {
  bool mirror = false;
  bool page_table = false;      // some access is checked
  bool checked_stores = false;  // so the loop may write outside its ranges
  bool stops = false;
  bool heap = false;
  bool log = false;
  std::uint32_t stack_margin = 0;  // if it recurses, the most stack used between two checks

  void serialize(auto& archive) {
    archive(mirror, page_table, checked_stores, stops, heap, log, stack_margin);
  }
};

struct Kernel {
  /// For `cpu` and `emulated`: an object file from the compiler, a shared library once the runtime has linked
  /// it.
  std::string x86;
  std::string gpu_code;  // for `gpu` and `emulated`
  Recipe recipe;
  Hints hints;
  std::vector<Site> sites;
  Needs needs;
  unsigned lanes = 1;  // on a GPU, the items for each thread of a large launch
  std::string note;
  std::string line;  // FILE:LINE of the loop's body
  Premises premises;

  void serialize(auto& archive) {
    archive(x86, gpu_code, recipe, hints, sites, needs, lanes, note, line, premises, hints.recurses_deeply);
  }
};

}  // namespace ferry::abi
