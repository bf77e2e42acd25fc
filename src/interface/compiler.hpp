// The runtime's whole view of the compiler, which it loads only when the cache has no kernel.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ferry/loop.hpp"
#include "format/kernel.hpp"
#include "format/unit.hpp"

namespace ferry::abi {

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
  /// If set, the kernel may have Premises. Returns the extents of a draft's ranges, if its premises hold now.
  std::function<std::optional<std::vector<Interval>>(const Kernel& draft,
                                                     const std::vector<std::uint64_t>& words)>
      try_premises;
  /// If set, receives the text of each stage, such as "3-optimised.ll".
  std::function<void(std::string_view name, std::string_view text)> observe_stage;
};

struct ObjectRequest;
struct ObjectDraft;

class Compiler {
 public:
  virtual ~Compiler() = default;

  virtual Kernel compile(const KernelRequest& request, const Program& program) = 0;
  /// A position-independent object file that holds the module's native code and registers it as a unit.
  virtual std::string compile_unit(std::string_view bitcode) = 0;

  virtual bool can_compile_for_gpu() const = 0;
  /// The two halves of `ferry build`. Between them, `compile` makes the kernels.
  virtual ObjectDraft draft_object(const ObjectRequest& request, const Program& library) = 0;
  virtual std::string finish_object(const ObjectDraft& draft, std::string_view kernels) = 0;
};

}  // namespace ferry::abi
