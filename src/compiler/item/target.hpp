// All that the compiler knows of the machine that a kernel is for. The pipelines are the same for every GPU,
// and call these hooks where GPUs differ. driver/targets.cc lists the targets.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace llvm {
class Instruction;
class Module;
class TargetMachine;
}  // namespace llvm

namespace ferry::compiler {

struct Job;

/// LLVM's numbers for the kinds of memory. A CPU has only one.
struct AddressSpaces {
  unsigned global = 0;
  unsigned constant = 0;
};

/// Instructions that must not reach a back end, each with a noun phrase for the user, such as "arithmetic on
/// __float128".
using Unselectable = std::vector<std::pair<llvm::Instruction*, std::string>>;

class Target {
 public:
  virtual ~Target() = default;

  /// The machine for which the item is optimised and lowered.
  virtual llvm::TargetMachine& machine() const = 0;
  virtual AddressSpaces address_spaces() const { return {}; }

  /// Sees imported code before the optimiser does. It runs again after each import.
  virtual void adapt_imported(llvm::Module& /*module*/) const {}
  /// On a GPU, sees the legalised item while its accesses are still the source's.
  virtual void instrument(Job& /*job*/) const {}
  /// On a GPU, each of these becomes a refusal.
  virtual Unselectable find_unselectable(llvm::Module& /*module*/) const { return {}; }

  /// Turns the lowered module into the code in `job.kernel`.
  virtual void generate(Job& job) const = 0;
};

}  // namespace ferry::compiler
