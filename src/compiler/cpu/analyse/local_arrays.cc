#include "compiler/cpu/analyse/local_arrays.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/cpu/analyse/lane_types.hpp"
#include "compiler/cpu/prepare/pointer_web.hpp"

namespace ferry::compiler::cpu {
namespace {

constexpr std::uint64_t max_element_bytes = 8;
constexpr std::uint64_t max_short_copy_bytes = 128;
constexpr std::uint64_t max_unrolled_elements = 16;

std::uint64_t access_bytes(const llvm::Instruction& access) {
  return access.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&access));
}

/// The largest element that the length is sure to be a whole number of.
std::uint64_t length_unit(const llvm::MemIntrinsic& call) {
  const unsigned zeros =
      llvm::computeKnownBits(call.getLength(), call.getDataLayout()).countMinTrailingZeros();
  return std::uint64_t{1} << std::min(zeros, llvm::Log2_64(max_element_bytes));
}

/// The webs of the arrays whose addresses go nowhere else.
std::vector<PointerWeb> find_private_arrays(llvm::Function& body) {
  std::vector<PointerWeb> webs;
  llvm::DenseSet<llvm::Value*> seen;
  for (llvm::Instruction& array : body.getEntryBlock()) {
    if (!llvm::isa<llvm::AllocaInst>(array) || seen.contains(&array)) continue;
    PointerWeb web = trace_pointers(array, [](llvm::Instruction&) { return true; });
    seen.insert_range(web.objects);
    if (llvm::all_of(web.objects, llvm::IsaPred<llvm::AllocaInst>) &&
        llvm::all_of(web.uses, [](llvm::Use* use) { return is_plain_access(*use); })) {
      webs.push_back(std::move(web));
    }
  }
  return webs;
}

/// The size of the smallest load or store.
std::uint64_t element_bytes(const PointerWeb& web) {
  std::uint64_t bytes = max_element_bytes;
  for (llvm::Use* use : web.uses) {
    const auto* access = llvm::cast<llvm::Instruction>(use->getUser());
    if (!llvm::isa<llvm::MemIntrinsic>(access)) bytes = std::min(bytes, access_bytes(*access));
  }
  return llvm::bit_floor(std::max<std::uint64_t>(bytes, 1));
}

bool is_one_element(const llvm::Instruction& access, std::uint64_t element) {
  return !llvm::isa<llvm::MemIntrinsic>(access) && is_machine_element(*llvm::getLoadStoreType(&access)) &&
         access_bytes(access) == element && llvm::getLoadStoreAlignment(&access) >= element;
}

bool is_whole_elements(const llvm::Use& use, std::uint64_t element) {
  const auto* access = llvm::cast<llvm::Instruction>(use.getUser());
  if (const auto* call = llvm::dyn_cast<llvm::MemIntrinsic>(access)) {
    return call->getParamAlign(use.getOperandNo()).valueOrOne() >= element && length_unit(*call) >= element;
  }
  llvm::Type* type = llvm::getLoadStoreType(access);
  return is_one_element(*access, element) ||
         (type->isIntegerTy() && is_machine_element(*type) && llvm::getLoadStoreAlignment(access) >= element);
}

/// Does a copy or a fill by elements of one size.
class ElementCopier {
 public:
  ElementCopier(llvm::MemIntrinsic& call, std::uint64_t element)
      : call_(call), element_(element), builder_(&call), type_(builder_.getIntNTy(8 * element)) {}

  void replace_call() {
    const std::optional<llvm::APInt> bytes = call_.getLengthInBytes();
    if (bytes && bytes->ule(max_unrolled_elements * element_)) {
      emit_unrolled(bytes->getZExtValue() / element_);
    } else {
      emit_loop();
    }
    call_.eraseFromParent();
  }

 private:
  llvm::Value* read(llvm::Value* index) {
    if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&call_)) {
      return builder_.CreateAlignedLoad(type_, builder_.CreateGEP(type_, copy->getRawSource(), index),
                                        llvm::commonAlignment(copy->getSourceAlign().valueOrOne(), element_));
    }
    return builder_.CreateMul(builder_.CreateZExt(llvm::cast<llvm::MemSetInst>(call_).getValue(), type_),
                              builder_.getInt(llvm::APInt::getSplat(8 * element_, llvm::APInt(8, 1))));
  }

  void write(llvm::Value* index, llvm::Value* value) {
    builder_.CreateAlignedStore(value, builder_.CreateGEP(type_, call_.getRawDest(), index),
                                llvm::commonAlignment(call_.getDestAlign().valueOrOne(), element_));
  }

  void emit_unrolled(std::uint64_t count) {
    llvm::SmallVector<llvm::Value*> values;
    for (std::uint64_t index = 0; index < count; ++index) values.push_back(read(builder_.getInt64(index)));
    for (std::uint64_t index = 0; index < count; ++index) write(builder_.getInt64(index), values[index]);
  }

  void emit_loop() {
    llvm::Value* count = builder_.CreateLShr(builder_.CreateZExt(call_.getLength(), builder_.getInt64Ty()),
                                             llvm::Log2_64(element_));
    llvm::Instruction* start =
        llvm::SplitBlockAndInsertIfThen(builder_.CreateIsNotNull(count), &call_, false);
    auto [position, index] = llvm::SplitBlockAndInsertSimpleForLoop(count, start->getIterator());
    builder_.SetInsertPoint(position);
    builder_.SetCurrentDebugLocation(call_.getDebugLoc());
    if (const auto* move = llvm::dyn_cast<llvm::MemMoveInst>(&call_)) {
      llvm::Value* from_end = builder_.CreateSub(builder_.CreateSub(count, builder_.getInt64(1)), index);
      index = builder_.CreateSelect(builder_.CreateICmpUGT(move->getRawDest(), move->getRawSource()),
                                    from_end, index);
    }
    write(index, read(index));
  }

  llvm::MemIntrinsic& call_;
  std::uint64_t element_;
  llvm::IRBuilder<> builder_;
  llvm::IntegerType* type_;
};

void split_integer_access(llvm::Instruction& access, std::uint64_t element) {
  llvm::IRBuilder<> builder(&access);
  llvm::Type* whole = llvm::getLoadStoreType(&access);
  llvm::Type* part = builder.getIntNTy(8 * element);
  llvm::Value* loaded = llvm::ConstantInt::get(whole, 0);
  for (std::uint64_t offset = 0; offset < access_bytes(access); offset += element) {
    llvm::Value* address =
        builder.CreatePtrAdd(llvm::getLoadStorePointerOperand(&access), builder.getInt64(offset));
    if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&access)) {
      llvm::Value* piece =
          builder.CreateTrunc(builder.CreateLShr(store->getValueOperand(), 8 * offset), part);
      builder.CreateAlignedStore(piece, address, llvm::Align(element));
    } else {
      llvm::Value* piece = builder.CreateAlignedLoad(part, address, llvm::Align(element));
      loaded = builder.CreateOr(builder.CreateShl(builder.CreateZExt(piece, whole), 8 * offset), loaded);
    }
  }
  if (llvm::isa<llvm::LoadInst>(access)) access.replaceAllUsesWith(loaded);
  access.eraseFromParent();
}

}  // namespace

void access_by_element(llvm::Function& body) {
  llvm::DenseMap<llvm::User*, std::uint64_t> elements;
  for (const PointerWeb& web : find_private_arrays(body)) {
    const std::uint64_t element = element_bytes(web);
    if (!llvm::all_of(web.uses, [&](llvm::Use* use) { return is_whole_elements(*use, element); })) continue;
    for (llvm::Use* use : web.uses) {
      std::uint64_t& chosen = elements.try_emplace(use->getUser(), element).first->second;
      chosen = std::min(chosen, element);
    }
  }
  for (llvm::Instruction* instruction : llvm::to_vector(llvm::make_pointer_range(llvm::instructions(body)))) {
    const std::uint64_t element = elements.lookup(instruction);
    auto* call = llvm::dyn_cast<llvm::MemIntrinsic>(instruction);
    if (call == nullptr) {
      if (element != 0 && !is_one_element(*instruction, element)) split_integer_access(*instruction, element);
    } else if (element != 0) {
      ElementCopier(*call, element).replace_call();
    } else if (const auto bytes = call->getLengthInBytes();
               bytes && bytes->ule(max_short_copy_bytes) && !call->isVolatile()) {
      ElementCopier(*call, length_unit(*call)).replace_call();
    }
  }
}

LocalArrays lay_out_local_arrays(llvm::Function& body) {
  LocalArrays arrays;
  for (const PointerWeb& web : find_private_arrays(body)) {
    const std::uint64_t element = element_bytes(web);
    const auto fits = [&](llvm::Use* use) {
      return is_one_element(*llvm::cast<llvm::Instruction>(use->getUser()), element);
    };
    if (llvm::all_of(web.uses, fits)) arrays.interleaved.insert_range(web.pointers);
  }
  for (const llvm::Instruction& array : body.getEntryBlock()) {
    if (llvm::isa<llvm::AllocaInst>(array)) arrays.bytes_per_lane += lane_spacing(array);
  }
  return arrays;
}

std::uint64_t lane_spacing(const llvm::Value& array) {
  const auto& allocation = llvm::cast<llvm::AllocaInst>(array);
  const std::uint64_t bytes = allocation.getAllocationSize(allocation.getDataLayout())->getFixedValue();
  // Copies a multiple of 1 KB apart would compete for the same few sets of the cache.
  return llvm::alignTo(bytes % 1024 == 0 ? bytes + cache_line_bytes : bytes, allocation.getAlign());
}

}  // namespace ferry::compiler::cpu
