// The runtime's whole view of the compiler, which it loads only when the cache has no kernel.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "abi/recipe.hpp"
#include "abi/unit.hpp"
#include "ferry/loop.hpp"

namespace ferry::abi {

/// Set in the index of a thread variable, it means the calling thread's copy instead of the accessor.
inline constexpr std::uint32_t callers_copy = 1U << 31;

/// As the definition in a Link: the name is a weak one that nothing defines.
inline SymbolId nowhere() { return {{}, 0, "-"}; }

/// A CPU kernel's library may export these. The first is a string that says why only the calling thread can
/// run the items. The second is a byte that holds an Unseen.
inline constexpr const char* needs_caller_name = "ferry_needs_caller";
inline constexpr const char* unseen_name = "ferry_unseen";

/// How a CPU kernel reaches the program's own machine code.
enum class Unseen : std::uint8_t { never, through_pointers, by_name };

/// The running process, as the compiler sees it.
class Program {
 public:
  virtual ~Program() = default;

  virtual const Unit* unit(Hash id) const = 0;
  /// 0 if the process has no such symbol.
  virtual Address address_of(const SymbolId& symbol) const = 0;
  /// The entry whose IR describes what is at the address.
  virtual std::optional<SymbolId> definition_at(Address address) const = 0;
  /// The same for what a symbol leads to, which several definitions may share an address with.
  virtual std::optional<SymbolId> definition_of(const SymbolId& use) const {
    return definition_at(address_of(use));
  }
  /// A definition at the address, or failing that any entry or dynamic symbol with that address.
  virtual std::optional<SymbolId> symbol_at(Address address) const = 0;
  /// False if the memory cannot be read.
  virtual bool read(Address address, void* to, std::size_t size) const = 0;
};

/// `traced` is the emulated device, with a kernel that reports its accesses and has no PTX.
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
  bool misaligned = false;  // the code reads or writes at addresses that only x86 tolerates

  void serialize(auto& archive) {
    archive(targets, casted_targets, guess_targets, specialise, unfetchable, check_everything, misaligned);
  }
};

struct KernelRequest {
  Target target = Target::cpu;
  InstructionSet instructions = InstructionSet::this_cpu;  // any other is for a later process
  SymbolId body;
  Address context = 0;
  std::uint64_t items = 1;
  bool unroll_lists = false;  // specialise on the length of a short list of objects, and the type of each
  std::vector<detail::Column> columns;
  Hints hints;
  std::vector<Address> written;  // the loop writes here, so these loads must stay in it
  /// If set, receives the text of each stage, such as "3-optimised.ll".
  std::function<void(std::string_view name, std::string_view text)> observe_stage;
};

/// Where a device thread can stop.
struct Site {
  std::string line;     // FILE:LINE
  std::string refusal;  // if a GPU cannot do what is there: what, the call chain and a remedy

  bool operator==(const Site&) const = default;
  void serialize(auto& archive) { archive(line, refusal); }
};

/// What a kernel needs of the runtime. All but the first are parts of the transaction on a GPU.
struct Needs {
  bool arrays = false;  // it indexes a ferry::Array
  bool mirror = false;
  bool page_table = false;      // some access is checked
  bool checked_stores = false;  // so the loop may write outside its ranges
  bool stops = false;
  bool heap = false;
  bool log = false;
  std::uint32_t stack_margin = 0;  // if it recurses, the most stack used between two checks

  void serialize(auto& archive) {
    archive(arrays, mirror, page_table, checked_stores, stops, heap, log, stack_margin);
  }
};

struct Kernel {
  /// For `cpu` and `emulated`: an object file from the compiler, a shared library once the runtime has linked
  /// it.
  std::string x86;
  std::string ptx;  // for `gpu` and `emulated`
  Recipe recipe;
  Hints hints;
  std::vector<Site> sites;
  Needs needs;
  unsigned lanes = 1;  // on a GPU, the items for each thread of a large launch
  std::string note;

  void serialize(auto& archive) { archive(x86, ptx, recipe, hints, sites, needs, lanes, note); }
};

struct ObjectRequest;
struct ObjectDraft;

class Compiler {
 public:
  virtual ~Compiler() = default;

  virtual Kernel compile(const KernelRequest& request, const Program& program) = 0;
  /// A position-independent object file that holds the module's native code and registers it as a unit.
  virtual std::string compile_unit(std::string_view bitcode) = 0;

  virtual bool has_libdevice() const = 0;
  /// The two halves of `ferry build`. Between them, `compile` makes the kernels.
  virtual ObjectDraft draft_object(const ObjectRequest& request, const Program& library) = 0;
  virtual std::string finish_object(const ObjectDraft& draft, std::string_view kernels) = 0;
};

}  // namespace ferry::abi
