// Follows a pointer through address arithmetic, phis and selects.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SetVector.h>

namespace llvm {
class Instruction;
class Use;
class Value;
}  // namespace llvm

namespace ferry::compiler::cpu {

/// The pointers that may point into one object, with those of any other object that they are mixed with.
struct PointerWeb {
  llvm::SetVector<llvm::Value*> pointers;
  llvm::SmallVector<llvm::Value*> objects;  // the pointers that derive from no other
  /// What is done with the pointers, apart from deriving, comparing and subtracting them.
  llvm::SmallVector<llvm::Use*> uses;
};

using Relevance = llvm::function_ref<bool(llvm::Instruction&)>;

/// Only users that are `relevant` are followed.
PointerWeb trace_pointers(llvm::Instruction& object, Relevance relevant);

/// Whether the use is as the address of a plain load, store, memset, memcpy or memmove.
bool is_plain_access(const llvm::Use& use);

}  // namespace ferry::compiler::cpu
