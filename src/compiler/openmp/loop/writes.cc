#include "compiler/openmp/loop/writes.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/openmp/loop/libomp.hpp"
#include "compiler/openmp/loop/prepare.hpp"

namespace ferry::compiler::openmp {
namespace {

using llvm::Value;

constexpr int deepest_call = 64;

/// Before optimisation, a pointer passes through the variables that hold it.
void add_objects(const Value* pointer, const std::string& unless, std::set<Write>& writes) {
  llvm::SetVector<const Value*> pointers;
  pointers.insert(pointer);
  for (std::size_t next = 0; next < pointers.size(); ++next) {
    llvm::SmallVector<const Value*> objects;
    llvm::getUnderlyingObjects(pointers[next], objects, nullptr, 0);
    for (const Value* object : objects) {
      const auto* variable =
          llvm::dyn_cast_or_null<llvm::AllocaInst>(llvm::getLoadStorePointerOperand(object));
      if (variable == nullptr || !variable->getAllocatedType()->isPointerTy() ||
          !object->getType()->isPointerTy() || !llvm::isAllocaPromotable(variable)) {
        writes.insert({object, unless});
        continue;
      }
      for (const llvm::User* user : variable->users()) {
        const auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
        if (store != nullptr && !store->getValueOperand()->getType()->isPointerTy()) writes.insert({nullptr});
        if (store != nullptr && store->getValueOperand()->getType()->isPointerTy())
          pointers.insert(store->getValueOperand());
      }
    }
  }
}

/// It ends the program, or leaves the iteration by an exception.
bool is_on_way_out(const llvm::Instruction& instruction) {
  return llvm::isa<llvm::UnreachableInst>(instruction.getParent()->getTerminator()) &&
         !instruction.getFunction()->hasPersonalityFn() &&
         llvm::any_of(*instruction.getParent(), [](const llvm::Instruction& step) {
           return llvm::is_contained({"exit", "abort", "__assert_fail"}, callee_name(&step));
         });
}

}  // namespace

bool is_alike(const Value* left, const Value* right, int depth) {
  const auto *one = llvm::dyn_cast<llvm::Instruction>(left),
             *other = llvm::dyn_cast<llvm::Instruction>(right);
  if (left == right) return true;
  return depth != 0 && one != nullptr && other != nullptr && one->isSameOperationAs(other) &&
         llvm::isa<llvm::LoadInst, llvm::GetElementPtrInst, llvm::CastInst, llvm::BinaryOperator>(one) &&
         llvm::all_of(llvm::zip(one->operand_values(), other->operand_values()), [&](const auto& pair) {
           return is_alike(std::get<0>(pair), std::get<1>(pair), depth - 1);
         });
}

std::string name_of_restraint(const llvm::Function& function, std::optional<unsigned> parameter) {
  return "#" + (parameter ? std::to_string(*parameter) : "") + "#" + function.getName().str();
}

std::set<Write> Writes::by(llvm::Instruction& instruction) {
  std::set<Write> writes;
  auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  // The order of updates shows only in what they return.
  if (!instruction.mayWriteToMemory() ||
      (llvm::isa<llvm::AtomicRMWInst>(instruction) && instruction.use_empty()) ||
      (call != nullptr &&
       (is_arithmetic(*call, analyses_) || is_team_query(*call) || is_on_way_out(*call)))) {
    return writes;
  }
  llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    add_objects(store->getPointerOperand(), "", writes);
  } else if (auto* fill = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
    add_objects(fill->getDest(), "", writes);
  } else if (callee == nullptr || callee->isInterposable() || callee->isIntrinsic() || callee->isVarArg() ||
             depth_ == deepest_call) {
    writes.insert({nullptr});
  } else if (callee->isDeclaration()) {
    writes.insert({nullptr, name_of_restraint(*callee, std::nullopt)});
    for (const llvm::Use& argument : call->args()) {
      if (argument->getType()->isPointerTy())
        add_objects(argument, name_of_restraint(*callee, argument.getOperandNo()), writes);
    }
  } else {
    for (const auto& [object, unless] : within(*callee)) {
      object != nullptr
          ? add_objects(call->getArgOperand(llvm::cast<llvm::Argument>(object)->getArgNo()), unless, writes)
          : void(writes.insert({nullptr, unless}));
    }
  }
  return writes;
}

const std::set<Write>& Writes::within(llvm::Function& function) {
  const auto [known, is_new] = functions_.try_emplace(&function, std::set<Write>{{nullptr}});
  if (!is_new) return known->second;
  std::set<Write> all;
  ++depth_;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    for (const auto& [object, unless] : by(instruction)) {
      const auto* parameter = llvm::dyn_cast_or_null<llvm::Argument>(object);
      if (!llvm::isa_and_nonnull<llvm::AllocaInst>(object) &&
          (parameter == nullptr || !parameter->hasByValAttr()))
        all.insert({parameter, unless});
    }
    if (all.contains({nullptr})) break;
  }
  --depth_;
  return known->second = std::move(all);
}

}  // namespace ferry::compiler::openmp
