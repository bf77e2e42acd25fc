#include "compiler/openmp/nest/survey.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "compiler/openmp/twin/emit.hpp"
#include "format/openmp.hpp"

namespace ferry::compiler::openmp {
namespace {

using abi::openmp::Access;
using abi::openmp::inner_levels;
using llvm::Instruction;
using llvm::Value;

/// With these and the limit on steps, no index can overflow 32 bits in any turn of a longer loop beside it.
constexpr std::int64_t largest_start = 1 << 29;
constexpr std::int64_t most_turns = 1 << 24;

class Surveyor {
 public:
  Surveyor(Affine& affine, const Levels& levels, llvm::Function& survey)
      : affine_(affine),
        levels_(levels),
        survey_(survey),
        builder_(&survey.getEntryBlock()),
        unfit_(llvm::BasicBlock::Create(survey.getContext(), "", &survey)) {
    llvm::IRBuilder<>(unfit_).CreateRet(word(0));
  }

  void write(llvm::ArrayRef<Instruction*> accesses, const Recomputation& recomputation) {
    count_turns();
    for (const Polynomial& condition : recomputation.not_negative)
      require(builder_.CreateIsNotNeg(evaluate(condition)));
    // Listing an access may add to the loads that the survey itself has made.
    std::vector<std::pair<Instruction*, Polynomial>> described;
    for (Instruction* access : accesses) {
      const std::optional<Polynomial> address = affine_.describe(llvm::getLoadStorePointerOperand(access));
      if (!address) throw Unfit();
      described.emplace_back(access, *address);
      evaluate(*address);
    }
    for (const Affine::Wrapping& integer : affine_.wrapping) require_to_fit(integer);
    for (const auto& [access, address] : described) {
      if (!loads_.contains(access))
        list(*access, address,
             llvm::isa<llvm::StoreInst>(access)           ? Access::write
             : recomputation.moved_loads.contains(access) ? Access::fixed
                                                          : Access::read);
    }
    for (Instruction* load : loads_) {
      Value* address = builder_.CreatePtrToInt(copy(load->getOperand(0)), builder_.getInt64Ty());
      list(*load, {}, Access::fixed, address);
    }
    builder_.CreateRet(word(listed_));
  }

 private:
  llvm::Constant* word(std::uint64_t value) { return builder_.getInt64(value); }

  void require(Value* condition) {
    llvm::BasicBlock* next = llvm::BasicBlock::Create(survey_.getContext(), "", &survey_);
    builder_.CreateCondBr(condition, next, unfit_);
    builder_.SetInsertPoint(next);
  }

  Value* copy(Value* value) {
    if (llvm::isa<llvm::Argument>(value)) return survey_.getArg(0);
    auto* original = llvm::dyn_cast<Instruction>(value);
    if (original == nullptr) return value;
    if (llvm::isa<llvm::AllocaInst>(original)) throw Unfit();
    if (Value* known = copies_.lookup(value)) return known;
    const auto operands =
        llvm::map_to_vector(original->operand_values(), [&](Value* operand) { return copy(operand); });
    Instruction* made = builder_.Insert(original->clone());
    for (const auto [place, operand] : llvm::enumerate(operands)) made->setOperand(place, operand);
    made->dropUnknownNonDebugMetadata();
    made->dropPoisonGeneratingFlags();
    made->setDebugLoc({});
    if (llvm::isa<llvm::LoadInst>(made) && !original->hasMetadata(llvm::LLVMContext::MD_invariant_load))
      loads_.insert(original);
    return copies_[value] = made;
  }

  /// In the first iteration, and the first turn of each loop.
  Value* evaluate(const Polynomial& polynomial) {
    Value* total = word(0);
    for (const auto& [atoms, coefficient] : polynomial.terms) {
      Value* term = word(coefficient);
      for (const unsigned number : atoms) {
        const Affine::Atom& atom = affine_.atoms[number];
        Value* factor = atom.varies ? word(0) : copy(atom.value);
        factor = factor->getType()->isPointerTy()
                     ? builder_.CreatePtrToInt(factor, term->getType())
                     : builder_.CreateIntCast(factor, term->getType(), atom.is_signed);
        term = builder_.CreateMul(term, factor);
      }
      total = builder_.CreateAdd(total, term);
    }
    return total;
  }

  void count_turns() {
    longest_.fill(word(1));
    for (llvm::Loop* loop : affine_.inner_loops()) {
      const Counted* counted = affine_.counted(loop);
      if (counted == nullptr) continue;
      Value* first = evaluate(counted->first);
      Value* distance = evaluate(counted->distance);
      const std::int64_t step = std::abs(counted->step);
      require(builder_.CreateICmpSGE(first, word(counted->has_unsigned_test ? 0 : -largest_start)));
      require(builder_.CreateICmpSLE(first, word(largest_start)));
      require(builder_.CreateICmpULT(builder_.CreateSub(distance, word(1)), word(most_turns)));
      Value* turns = turns_[loop] =
          builder_.CreateUDiv(builder_.CreateAdd(distance, word(step - 1)), word(step));
      if (const auto level = levels_.find(loop); level != levels_.end())
        longest_[level->second] =
            builder_.CreateBinaryIntrinsic(llvm::Intrinsic::umax, longest_[level->second], turns);
    }
    for (unsigned level = 0; level < inner_levels; ++level) {
      builder_.CreateStore(longest_[level],
                           builder_.CreateInBoundsPtrAdd(
                               survey_.getArg(0), word(offsetof(abi::openmp::Closure, inner) + 8 * level)));
    }
  }

  void require_to_fit(const Affine::Wrapping& integer) {
    llvm::Type* wide = builder_.getInt128Ty();
    Value* low = builder_.CreateSExt(evaluate(integer.value), wide);
    Value* high = low;
    const auto widen = [&](unsigned atom, Value* turns) {
      const Polynomial stride = integer.value.factor_of(atom);
      if (stride.terms.empty()) return;
      Value* reach = builder_.CreateMul(builder_.CreateSExt(evaluate(stride), wide),
                                        builder_.CreateZExt(builder_.CreateSub(turns, word(1)), wide));
      Value* zero = llvm::ConstantInt::get(wide, 0);
      low = builder_.CreateAdd(low, builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, reach, zero));
      high = builder_.CreateAdd(high, builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, reach, zero));
    };
    widen(Affine::iteration_atom, load_fixed(builder_, builder_.getInt64Ty(), survey_.getArg(0),
                                             offsetof(abi::openmp::Closure, limit)));
    for (llvm::Loop* loop : affine_.inner_loops()) {
      if (const Counted* counted = affine_.counted(loop)) widen(counted->turn, turns_[loop]);
    }
    const std::int64_t least = integer.is_signed ? llvm::minIntN(integer.bits) : 0;
    const std::uint64_t most = integer.is_signed ? llvm::maxIntN(integer.bits) : llvm::maxUIntN(integer.bits);
    require(builder_.CreateICmpSGE(low, llvm::ConstantInt::getSigned(wide, least)));
    require(builder_.CreateICmpSLE(high, llvm::ConstantInt::get(wide, most)));
  }

  void list(Instruction& access, const Polynomial& address, Access::Kind kind,
            Value* known_address = nullptr) {
    using Axis = std::array<Value*, 2>;
    std::vector<Axis> inner, serial;
    for (Value* turns : longest_) inner.push_back({word(0), turns});
    Polynomial rest = address.without(Affine::iteration_atom);
    for (llvm::Loop* loop = affine_.loops.getLoopFor(access.getParent());
         loop != affine_.stripe && known_address == nullptr; loop = loop->getParentLoop()) {
      const Counted* counted = affine_.counted(loop);
      if (counted == nullptr) continue;
      const Polynomial stride = address.factor_of(counted->turn);
      // The test runs once more than the body.
      if (access.getParent() == loop->getHeader() && !stride.terms.empty()) throw Unfit();
      const Axis axis{evaluate(stride), turns_[loop]};
      if (const auto level = levels_.find(loop); level != levels_.end()) {
        inner[level->second] = axis;
      } else if (stride.as_constant() != 0) {
        serial.push_back(axis);
      }
      rest = rest.without(counted->turn);
    }
    if (affine_.varies(rest) || serial.size() > inner_levels || listed_ == abi::openmp::most_accesses)
      throw Unfit();
    serial.resize(inner_levels, {word(0), word(1)});

    std::vector<Value*> fields{known_address != nullptr ? known_address : evaluate(rest),
                               word(access.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&access))),
                               word(kind), evaluate(address.factor_of(Affine::iteration_atom))};
    for (const Axis& axis : llvm::concat<Axis>(inner, serial)) llvm::append_range(fields, axis);
    for (const auto [place, field] : llvm::enumerate(fields))
      builder_.CreateStore(field, builder_.CreateInBoundsPtrAdd(survey_.getArg(1),
                                                                word(listed_ * sizeof(Access) + 8 * place)));
    ++listed_;
  }

  Affine& affine_;
  const Levels& levels_;
  llvm::Function& survey_;
  llvm::IRBuilder<> builder_;
  llvm::BasicBlock* unfit_;
  llvm::DenseMap<Value*, Value*> copies_;
  llvm::SetVector<Instruction*> loads_;  // of shared memory, that the survey repeats
  llvm::DenseMap<llvm::Loop*, Value*> turns_;
  std::array<Value*, inner_levels> longest_{};
  unsigned listed_ = 0;
};

}  // namespace

llvm::Function* build_survey(Affine& affine, const Levels& levels, llvm::ArrayRef<Instruction*> accesses,
                             const Recomputation& recomputation) {
  llvm::Function& body = *affine.dominators.getRoot()->getParent();
  llvm::IRBuilder<> types(body.getContext());
  llvm::Function* survey =
      create_beside(body, {types.getPtrTy(), types.getPtrTy()}, "ferry.survey", types.getInt64Ty());
  try {
    Surveyor(affine, levels, *survey).write(accesses, recomputation);
  } catch (const Unfit&) {
    survey->eraseFromParent();
    throw;
  }
  return survey;
}

}  // namespace ferry::compiler::openmp
