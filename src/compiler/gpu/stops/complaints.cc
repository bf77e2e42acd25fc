#include "compiler/gpu/stops/complaints.hpp"

#include "compiler/gpu/stops/device_calls.hpp"

namespace ferry::compiler {
namespace {

bool names_standard_error(const llvm::Instruction& instruction) {
  return llvm::any_of(instruction.operands(), [](const llvm::Value* operand) {
    return llvm::isa<llvm::GlobalVariable>(operand) &&
           llvm::is_contained({"stderr", "_ZSt4cerr"}, operand->getName());
  });
}

/// The program ends there anyway, and the host prints the message on its way.
bool ends_program(const llvm::BasicBlock& block) { return llvm::isa<llvm::UnreachableInst>(block.back()); }

}  // namespace

void stop_at_complaints(Job& job) {
  // Only a kernel with premises gains, and a launch that tries those can compile again.
  if (!job.request.try_premises || job.kernel.hints.complains) return;
  bool has_changed = false;
  for (llvm::Function& function : job.module) {
    for (llvm::BasicBlock& block : function) {
      const auto first = std::find_if(block.getFirstNonPHIIt(), block.end(), names_standard_error);
      if (first == block.end() || ends_program(block)) continue;
      replace_with_stop(*first, abi::StopReason::complaint, site_of(job, *first));
      has_changed = true;
    }
  }
  if (has_changed) job.importer.prune({job.item});
}

}  // namespace ferry::compiler
