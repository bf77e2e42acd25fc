#include "compiler/cpu/prepare/pointer_web.hpp"

#include <llvm/IR/IntrinsicInst.h>

namespace ferry::compiler::cpu {
namespace {

bool is_derived(const llvm::Value* pointer) {
  return llvm::isa<llvm::GetElementPtrInst, llvm::PHINode, llvm::SelectInst, llvm::FreezeInst>(pointer) &&
         pointer->getType()->isPointerTy();
}

bool is_address_cast(const llvm::Use* use) {
  return llvm::isa<llvm::PtrToIntInst>(use->getUser()) && use->getUser()->getType()->isIntegerTy(64);
}

/// Whether the addresses that are taken as integers serve only to find distances, as in vector::size.
bool are_only_subtracted(llvm::ArrayRef<llvm::Use*> uses, Relevance relevant) {
  llvm::SetVector<llvm::Value*> addresses;
  llvm::SmallVector<llvm::Instruction*> differences;
  for (llvm::Use* use : llvm::make_filter_range(uses, is_address_cast)) addresses.insert(use->getUser());
  for (std::size_t next = 0; next < addresses.size(); ++next) {
    for (llvm::User* user : addresses[next]->users()) {
      auto* instruction = llvm::cast<llvm::Instruction>(user);
      if (!relevant(*instruction)) continue;
      const bool is_moved = instruction->getOpcode() == llvm::Instruction::Add &&
                            llvm::isa<llvm::Constant>(user->getOperand(1));
      if (is_moved || llvm::isa<llvm::PHINode>(user)) {
        addresses.insert(user);
      } else if (instruction->getOpcode() == llvm::Instruction::Sub) {
        differences.push_back(instruction);
      } else {
        return false;
      }
    }
  }
  const auto takes_only_addresses = [&](llvm::Value* user) {
    return llvm::all_of(llvm::cast<llvm::User>(user)->operand_values(), [&](llvm::Value* operand) {
      const auto* constant = llvm::dyn_cast<llvm::Constant>(operand);
      return addresses.contains(operand) ||
             (llvm::isa<llvm::PHINode>(user) && constant != nullptr && constant->isNullValue());
    });
  };
  return llvm::all_of(differences, takes_only_addresses) &&
         llvm::all_of(llvm::make_filter_range(addresses, llvm::IsaPred<llvm::PHINode>), takes_only_addresses);
}

}  // namespace

PointerWeb trace_pointers(llvm::Instruction& object, Relevance relevant) {
  PointerWeb web;
  web.pointers.insert(&object);
  for (std::size_t next = 0; next < web.pointers.size(); ++next) {
    llvm::Value* pointer = web.pointers[next];
    if (is_derived(pointer)) {
      for (llvm::Value* source : llvm::cast<llvm::User>(pointer)->operand_values()) {
        if (source->getType()->isPointerTy() && !llvm::isa<llvm::ConstantData>(source)) {
          web.pointers.insert(source);
        }
      }
    } else {
      web.objects.push_back(pointer);
    }
    if (!llvm::isa<llvm::Instruction>(pointer)) continue;
    for (llvm::Use& use : pointer->uses()) {
      auto* user = llvm::cast<llvm::Instruction>(use.getUser());
      if (!relevant(*user)) continue;
      if (is_derived(user)) {
        web.pointers.insert(user);
      } else if (!llvm::isa<llvm::ICmpInst>(user)) {
        web.uses.push_back(&use);
      }
    }
  }
  if (are_only_subtracted(web.uses, relevant)) llvm::erase_if(web.uses, is_address_cast);
  return web;
}

bool is_plain_access(const llvm::Use& use) {
  const auto* user = llvm::cast<llvm::Instruction>(use.getUser());
  if (user->isVolatile() || user->isAtomic()) return false;
  return llvm::isa<llvm::LoadInst, llvm::MemIntrinsic>(user) ||
         (llvm::isa<llvm::StoreInst>(user) &&
          use.getOperandNo() == llvm::StoreInst::getPointerOperandIndex());
}

}  // namespace ferry::compiler::cpu
