#include "compiler/cpu/prepare/cold_paths.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ProfDataUtils.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/cpu/prepare/stays_scalar.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/library/calls.hpp"

namespace ferry::compiler::cpu {
namespace {

constexpr unsigned max_outlined_instructions = 20000;
constexpr llvm::StringLiteral guard_test_mark = "ferry.guard";

bool is_on_stack(const llvm::Value* pointer) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
  return llvm::all_of(objects, llvm::IsaPred<llvm::AllocaInst, llvm::ConstantPointerNull, llvm::UndefValue>);
}

/// Whether running the instruction twice could be noticed.
bool has_outside_effect(const llvm::Instruction& instruction) {
  if (instruction.isVolatile()) return true;
  if (!instruction.mayWriteToMemory() || llvm::isa<llvm::LoadInst>(instruction)) return false;
  if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    return !is_on_stack(store->getPointerOperand());
  }
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (call == nullptr) return true;
  if (is_arithmetic(*call) || is_hint(*call)) return false;
  if (!call->getMemoryEffects().getWithoutLoc(llvm::IRMemLocation::ArgMem).onlyReadsMemory()) return true;
  return llvm::any_of(call->args(), [&](const llvm::Use& argument) {
    return argument->getType()->isPointerTy() && !call->onlyReadsMemory(argument.getOperandNo()) &&
           !is_on_stack(argument);
  });
}

bool is_declared_rare(const llvm::BasicBlock& block) {
  const llvm::BasicBlock* entry = block.getSinglePredecessor();
  llvm::SmallVector<std::uint32_t, 2> weights;
  if (entry == nullptr || !entry->isEntryBlock() ||
      !llvm::extractBranchWeights(*entry->getTerminator(), weights) || weights.size() != 2) {
    return false;
  }
  const bool is_first = entry->getTerminator()->getSuccessor(0) == &block;
  return weights[is_first ? 0 : 1] < weights[is_first ? 1 : 0] >> 24 &&
         llvm::none_of(*entry, has_outside_effect);
}

bool is_rare(const llvm::Instruction& instruction) {
  if (instruction.isTerminator() && is_declared_rare(*instruction.getParent())) return true;
  if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
    const bool unexpected_target = call->isIndirectCall() && call->hasFnAttr(llvm::Attribute::Cold);
    return is_static_guard(*call) || is_report(*call) || unexpected_target;
  }
  const llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction);
  return instruction.isEHPad() || (address != nullptr && is_errno_address(*address));
}

/// Adds to `blocks` all that `neighbours` leads to, through blocks that are `allowed`.
template <class Neighbours, class Allowed>
void flood(BlockSet& blocks, Neighbours neighbours, Allowed allowed) {
  for (std::size_t next = 0; next < blocks.size(); ++next) {
    for (llvm::BasicBlock* block : neighbours(blocks[next])) {
      if (!blocks.contains(block) && allowed(block)) blocks.insert(block);
    }
  }
}

constexpr auto forwards = [](llvm::BasicBlock* block) { return llvm::successors(block); };
constexpr auto backwards = [](llvm::BasicBlock* block) { return llvm::predecessors(block); };

template <class Allowed>
BlockSet blocks_on_way_to_return(llvm::Function& function, Allowed allowed) {
  BlockSet returning;
  for (llvm::BasicBlock& block : function) {
    if (llvm::isa<llvm::ReturnInst>(block.getTerminator()) && allowed(&block)) returning.insert(&block);
  }
  flood(returning, backwards, allowed);
  BlockSet reached;
  if (returning.contains(&function.getEntryBlock())) reached.insert(&function.getEntryBlock());
  flood(reached, forwards, [&](llvm::BasicBlock* block) { return returning.contains(block); });
  return reached;
}

BlockSet find_blocks_after_effects(const BlockSet& hot) {
  BlockSet blocks;
  for (llvm::BasicBlock* block : hot) {
    if (llvm::any_of(*block, has_outside_effect)) blocks.insert(block);
  }
  flood(blocks, forwards, [&](llvm::BasicBlock* block) { return hot.contains(block); });
  return blocks;
}

void mark_guard_tests(llvm::Function& body) {
  for (llvm::Instruction& instruction : llvm::instructions(body)) {
    auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (load != nullptr && load->isAtomic() && load->getPointerOperand()->hasUseList() &&
        llvm::any_of(load->getPointerOperand()->users(),
                     [](llvm::User* user) { return is_static_guard(*user); })) {
      load->setMetadata(guard_test_mark, llvm::MDNode::get(body.getContext(), {}));
    }
  }
}

/// Copies the blocks that `start` leads to into a new function, whose parameters stand for `inputs`.
llvm::Function* outline(llvm::BasicBlock* start, llvm::SetVector<llvm::Value*>& inputs) {
  llvm::Function& body = *start->getParent();
  auto* rest = llvm::Function::Create(llvm::FunctionType::get(body.getReturnType(), false),
                                      llvm::GlobalValue::InternalLinkage, "", body.getParent());
  BlockSet region;
  region.insert_range(llvm::depth_first(start));
  llvm::ValueToValueMapTy copies;
  for (llvm::BasicBlock* block : region) {
    llvm::BasicBlock* copy = llvm::CloneBasicBlock(block, copies, "", rest);
    copies[block] = copy;
    for (llvm::PHINode& phi : copy->phis()) {
      phi.removeIncomingValueIf([&](unsigned edge) { return !region.contains(phi.getIncomingBlock(edge)); },
                                false);
    }
  }
  for (llvm::Instruction& instruction : llvm::instructions(*rest)) {
    for (llvm::Value* operand : instruction.operand_values()) {
      if (llvm::isa<llvm::Instruction, llvm::Argument>(operand) && copies.count(operand) == 0) {
        inputs.insert(operand);
      }
    }
  }

  const auto types = llvm::map_to_vector(inputs, [](llvm::Value* input) { return input->getType(); });
  auto* outlined = llvm::Function::Create(llvm::FunctionType::get(body.getReturnType(), types, false),
                                          llvm::GlobalValue::InternalLinkage, "cold_path", body.getParent());
  outlined->splice(outlined->end(), rest);
  rest->eraseFromParent();
  outlined->setUWTableKind(llvm::UWTableKind::Async);
  if (body.hasPersonalityFn()) outlined->setPersonalityFn(body.getPersonalityFn());
  if (body.doesNotThrow()) outlined->setDoesNotThrow();
  llvm::stripDebugInfo(*outlined);
  for (llvm::Argument& parameter : outlined->args()) copies[inputs[parameter.getArgNo()]] = &parameter;
  for (llvm::Instruction& instruction : llvm::instructions(*outlined)) {
    llvm::RemapInstruction(&instruction, copies, llvm::RF_NoModuleLevelChanges);
  }
  return outlined;
}

void leave_by_calling(llvm::BasicBlock* block, llvm::Function& callee,
                      llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::IRBuilder<> builder(block->getTerminator());
  if (llvm::DISubprogram* scope = block->getParent()->getSubprogram()) {
    builder.SetCurrentDebugLocation(llvm::DILocation::get(scope->getContext(), 0, 0, scope));
  }
  // Or else LLVM would take the block for dead.
  callee.removeFnAttr(llvm::Attribute::WillReturn);
  callee.removeFnAttr(llvm::Attribute::MustProgress);
  builder.CreateCall(&callee, arguments)->setCallingConv(callee.getCallingConv());
  llvm::changeToUnreachable(block->getTerminator());
}

const llvm::Instruction* find_first_rare(llvm::BasicBlock* cold) {
  for (llvm::BasicBlock* block : llvm::depth_first(cold)) {
    if (const auto rare = llvm::find_if(*block, is_rare); rare != block->end()) return &*rare;
  }
  return nullptr;
}

std::string describe_rare(const llvm::Instruction& rare) {
  if (rare.isEHPad()) return "handles an exception";
  if (is_static_guard(rare)) return "initialises a static variable";
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&rare);
  if (library_callee(rare) == missed_target_name || (call != nullptr && call->isIndirectCall())) {
    return "calls an unexpected function through a pointer";
  }
  return call != nullptr ? "calls " + describe_callee(*call) : "uses errno";
}

[[noreturn]] void refuse_late_path(llvm::BasicBlock* cold, bool returns) {
  const llvm::Instruction& place = returns ? *find_first_rare(cold) : *cold->getTerminator();
  const std::string deed = returns ? describe_rare(place) : "has scratch memory, and may fail";
  throw StaysScalar{located(place, deed + " after it has written to shared memory or kept an allocation")};
}

}  // namespace

BlockSet find_returning_blocks(llvm::Function& function) {
  return blocks_on_way_to_return(function, [](llvm::BasicBlock*) { return true; });
}

BlockSet find_hot_blocks(llvm::Function& function) {
  BlockSet hot = blocks_on_way_to_return(
      function, [](llvm::BasicBlock* block) { return llvm::none_of(*block, is_rare); });
  return hot.empty() ? find_returning_blocks(function) : hot;
}

std::string cut_cold_paths(llvm::Function& body, llvm::Function& restart, bool must_restart,
                           llvm::TargetMachine* machine) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(body))) {
    if (is_hint(instruction)) instruction.eraseFromParent();
  }
  mark_guard_tests(body);
  const BlockSet hot = find_hot_blocks(body);
  if (hot.empty()) throw StaysScalar{"the function never returns"};
  const BlockSet returning = find_returning_blocks(body);
  const BlockSet after_effects = find_blocks_after_effects(hot);

  std::string note;
  unsigned outlined_size = 0;
  llvm::BasicBlock* late = nullptr;
  for (llvm::BasicBlock* cold : llvm::to_vector(llvm::make_pointer_range(body))) {
    BlockSet sources;
    sources.insert_range(
        llvm::make_filter_range(llvm::predecessors(cold), [&](auto* block) { return hot.contains(block); }));
    if (hot.contains(cold) || sources.empty() || llvm::isa<llvm::UnreachableInst>(cold->front())) continue;
    // The search for hazards reports a call that may throw.
    if (cold->isEHPad()) continue;

    const bool can_restart =
        llvm::none_of(sources, [&](auto* block) { return after_effects.contains(block); });
    if (!can_restart && (must_restart || returning.contains(cold))) {
      if (late == nullptr) late = cold;
      continue;
    }
    if (const llvm::Instruction* rare = find_first_rare(cold);
        returning.contains(cold) && !is_static_guard(*rare) && !is_declared_rare(*cold)) {
      note = located(*rare, "an item that " + describe_rare(*rare) + " runs again alone");
    }
    llvm::BasicBlock* exit = llvm::SplitBlockPredecessors(cold, sources.getArrayRef(), ".leave");
    if (can_restart) {
      leave_by_calling(exit, restart, {body.getArg(0), body.getArg(1)});
      continue;
    }
    llvm::SetVector<llvm::Value*> inputs;
    llvm::Function* rest = outline(exit->splitBasicBlock(exit->getTerminator()), inputs);
    leave_by_calling(exit, *rest, inputs.getArrayRef());
    outlined_size += rest->getInstructionCount();
    if (outlined_size > max_outlined_instructions) {
      throw StaysScalar{"the function's error paths are too large"};
    }
  }
  if (late != nullptr && (machine == nullptr || note.empty()))
    refuse_late_path(late, returning.contains(late));
  llvm::removeUnreachableBlocks(body);
  if (late != nullptr) {
    run_passes(body, *machine, "early-cse<memssa>,gvn,simplifycfg,sroa");
    cut_cold_paths(body, restart, must_restart, nullptr);
  }
  return note;
}

bool has_declared_rare_path(const llvm::Function& body) {
  return llvm::any_of(llvm::successors(&body.getEntryBlock()),
                      [](const llvm::BasicBlock* block) { return is_declared_rare(*block); });
}

bool is_guard_test(const llvm::Instruction& instruction) { return instruction.hasMetadata(guard_test_mark); }

}  // namespace ferry::compiler::cpu
