#include "compiler/openmp/shared_values.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>

#include "compiler/ir/rewriting.hpp"
#include "compiler/openmp/loop/libomp.hpp"

namespace ferry::compiler::openmp {
namespace {

using llvm::Value;

/// The fork's arguments begin with a location, a count and the region, in place of the thread's two numbers.
constexpr unsigned fork_shift = first_captured - 2;

/// The region's parameter that gets this argument of a fork, or of the direct call under an `if` clause.
llvm::Argument* parameter_for(const llvm::Use& use) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
  if (call == nullptr || !call->isArgOperand(&use)) return nullptr;
  llvm::Function* forked = forked_region(call);
  llvm::Function* region = forked != nullptr ? forked : call->getCalledFunction();
  const unsigned place = use.getOperandNo() - (forked != nullptr ? fork_shift : 0);
  return region != nullptr && is_outlined(*region) && place < region->arg_size() ? region->getArg(place)
                                                                                 : nullptr;
}

/// Whether the address is only read from, or also written to, and never kept.
bool is_only_accessed(const Value& address, bool may_write) {
  return llvm::all_of(address.uses(), [&](const llvm::Use& use) {
    const auto* user = llvm::cast<llvm::Instruction>(use.getUser());
    if (user->isVolatile() || user->isAtomic()) return false;
    if (llvm::isa<llvm::LoadInst>(user)) return true;
    if (llvm::isa<llvm::GetElementPtrInst>(user)) return is_only_accessed(*user, may_write);
    if (!may_write) return false;
    if (llvm::isa<llvm::StoreInst>(user))
      return use.getOperandNo() == llvm::StoreInst::getPointerOperandIndex();
    const llvm::Argument* parameter = parameter_for(use);
    return user->isLifetimeStartOrEnd() || llvm::isa<llvm::MemIntrinsic>(user) ||
           (parameter != nullptr && is_only_accessed(*parameter, true));
  });
}

/// How many of its bytes stay as they are while the region runs.
std::uint64_t constant_bytes(const llvm::Argument& parameter) {
  if (!parameter.getType()->isPointerTy() || !is_only_accessed(parameter, false)) return 0;
  for (const llvm::User* user : parameter.getParent()->users()) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
    if (call == nullptr) return 0;
    const auto* given =
        llvm::find_if(call->args(), [&](const llvm::Use& use) { return parameter_for(use) == &parameter; });
    const auto* variable =
        given != call->arg_end() ? llvm::dyn_cast<llvm::AllocaInst>(given->get()) : nullptr;
    const auto is_the_same = [&](const Value* other) {
      return llvm::getUnderlyingObject(other, 0) == variable;
    };
    if (variable == nullptr || llvm::count_if(call->args(), is_the_same) != 1 ||
        !is_only_accessed(*variable, true))
      return 0;
  }
  return parameter.getDereferenceableBytes();
}

}  // namespace

bool read_shared_values_first(llvm::Function& region) {
  if (!is_outlined(region) || region.use_empty()) return false;
  std::vector<std::uint64_t> sizes;
  for (const llvm::Argument& parameter : region.args()) sizes.push_back(constant_bytes(parameter));
  llvm::BasicBlock& entry = region.getEntryBlock();
  llvm::IRBuilder<> builder(&entry, entry.getFirstNonPHIOrDbgOrAlloca());
  std::vector<std::pair<llvm::LoadInst*, Value*>> moved;
  for (llvm::LoadInst* load : instructions_of<llvm::LoadInst>(region)) {
    const llvm::DataLayout& layout = region.getDataLayout();
    llvm::APInt offset(64, 0);
    auto* parameter = llvm::dyn_cast<llvm::Argument>(
        load->getPointerOperand()->stripAndAccumulateConstantOffsets(layout, offset, false));
    if (parameter == nullptr || offset.isNegative() ||
        offset.getZExtValue() + layout.getTypeStoreSize(load->getType()) > sizes[parameter->getArgNo()])
      continue;
    moved.emplace_back(
        load, builder.CreateAlignedLoad(load->getType(),
                                        builder.CreateInBoundsPtrAdd(parameter, builder.getInt(offset)),
                                        load->getAlign()));
  }
  for (const auto& [load, value] : moved) replace(*load, value);
  return !moved.empty();
}

}  // namespace ferry::compiler::openmp
