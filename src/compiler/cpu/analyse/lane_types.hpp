// How a value of each type is held for all lanes at once: a number or pointer as a vector, and a struct,
// array or short vector as an aggregate of its fields' vectors.
#pragma once

#include <llvm/IR/DerivedTypes.h>

namespace ferry::compiler::cpu {

/// A type that SIMD registers hold, laid out in a vector as it is in an array.
inline bool is_machine_element(const llvm::Type& type) {
  return type.isPointerTy() || type.isFloatTy() || type.isDoubleTy() || type.isIntegerTy(8) ||
         type.isIntegerTy(16) || type.isIntegerTy(32) || type.isIntegerTy(64);
}

inline bool has_fields(const llvm::Type& type) { return type.isAggregateType() || type.isVectorTy(); }

inline unsigned count_fields(const llvm::Type& type) {
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(&type)) return vector->getNumElements();
  return type.isStructTy() ? type.getStructNumElements() : type.getArrayNumElements();
}

inline llvm::Type* field_type(const llvm::Type& type, unsigned field) {
  return type.getContainedType(type.isStructTy() ? field : 0);
}

inline llvm::Type* wide_type(llvm::Type* type, unsigned lanes) {
  if (!has_fields(*type)) return llvm::FixedVectorType::get(type, lanes);
  llvm::SmallVector<llvm::Type*> fields;
  for (unsigned field = 0; field < count_fields(*type); ++field) {
    fields.push_back(wide_type(field_type(*type, field), lanes));
  }
  return llvm::StructType::get(type->getContext(), fields);
}

}  // namespace ferry::compiler::cpu
