#include "compiler/openmp/nest/survey.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>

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
constexpr std::int64_t largest_stride = std::int64_t{1} << 34;  // so that sizes stay within 64 bits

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
    // Describing an access may add to the loads that the survey itself has made.
    std::vector<std::pair<Instruction*, Fields>> described;
    for (Instruction* access : accesses) {
      described.emplace_back(access,
                             describe(*access, llvm::isa<llvm::StoreInst>(access)           ? Access::write
                                               : recomputation.moved_loads.contains(access) ? Access::fixed
                                                                                            : Access::read));
    }
    for (const auto& [value, is_signed] : affine_.wrapping)
      is_signed ? require_within(value, INT32_MIN, INT32_MAX) : require_within(value, 0, UINT32_MAX);
    for (const auto& [access, fields] : described) {
      if (!loads_.contains(access)) list(fields);
    }
    for (Instruction* load : loads_) {
      Fields fields = fields_of(*load, Access::fixed);
      fields.address = fields.object =
          builder_.CreatePtrToInt(copy(load->getOperand(0)), builder_.getInt64Ty());
      list(fields);
    }
    builder_.CreateRet(word(listed_));
  }

 private:
  /// Those of an Access.
  struct Fields {
    using Axis = std::array<Value*, 2>;

    Value *address, *size, *kind, *outer_stride, *object, *shift;
    std::array<Axis, inner_levels> inner;
  };

  llvm::Constant* word(std::uint64_t value) { return builder_.getInt64(value); }

  llvm::Constant* wide(std::int64_t value) {
    return llvm::ConstantInt::getSigned(builder_.getInt128Ty(), value);
  }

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
        Value* factor = atom.kind != Affine::Atom::invariant ? word(0) : copy(atom.value);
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
      require_within(counted->first, llvm::CmpInst::isUnsigned(counted->test) ? 0 : -largest_start,
                     largest_start);
      const auto [shortest, longest] = extremes(counted->distance);
      require(builder_.CreateICmpSGE(shortest, wide(-largest_start)));
      require(builder_.CreateICmpULT(builder_.CreateSub(longest, wide(1)), wide(most_turns)));
      // An unsigned test takes a negative bound for a large one.
      if (llvm::CmpInst::isUnsigned(counted->test))
        require_within(counted->first + counted->distance,
                       llvm::CmpInst::isStrictPredicate(counted->test) ? 0 : 1, INT32_MAX);
      Value* distance = builder_.CreateTrunc(longest, builder_.getInt64Ty());
      const std::int64_t step = std::abs(counted->step);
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

  /// The least and greatest value over the whole launch, in 128 bits.
  std::pair<Value*, Value*> extremes(const Polynomial& polynomial) {
    const auto widened = [&](Value* number) { return builder_.CreateSExt(number, builder_.getInt128Ty()); };
    Value* low = widened(evaluate(polynomial));
    Value* high = low;
    for (const auto [number, atom] : llvm::enumerate(affine_.atoms)) {
      const Polynomial factor = polynomial.factor_of(number);
      if (atom.kind == Affine::Atom::invariant || factor.terms.empty()) continue;
      const auto [least, most] = range_of(atom);
      Value* stride = widened(evaluate(factor));
      Value* one = builder_.CreateMul(stride, widened(least));
      Value* other = builder_.CreateMul(stride, widened(most));
      low = builder_.CreateAdd(low, builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, one, other));
      high = builder_.CreateAdd(high, builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, one, other));
    }
    return {low, high};
  }

  std::pair<Value*, Value*> range_of(const Affine::Atom& atom) {
    if (atom.kind == Affine::Atom::steady)
      return {builder_.getInt(atom.range().getSignedMin()), builder_.getInt(atom.range().getSignedMax())};
    const auto* index = llvm::dyn_cast<llvm::PHINode>(atom.value);
    Value* count = index != nullptr ? turns_[affine_.loops.getLoopFor(index->getParent())]
                                    : load_fixed(builder_, builder_.getInt64Ty(), survey_.getArg(0),
                                                 offsetof(abi::openmp::Closure, limit));
    return {word(0), builder_.CreateSub(count, word(1))};
  }

  void require_within(const Polynomial& polynomial, std::int64_t least, std::int64_t most) {
    const auto [low, high] = extremes(polynomial);
    require(builder_.CreateICmpSGE(low, wide(least)));
    require(builder_.CreateICmpSLE(high, wide(most)));
  }

  Fields fields_of(Instruction& access, Access::Kind kind) {
    const std::uint64_t size = access.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&access));
    Fields fields{word(0), word(size), word(kind), word(0), word(0), word(Access::no_shift), {}};
    for (unsigned level = 0; level < inner_levels; ++level) fields.inner[level] = {word(0), longest_[level]};
    return fields;
  }

  Fields describe(Instruction& access, Access::Kind kind) {
    Fields fields = fields_of(access, kind);
    if (kind == Access::write && affine_.loops.getLoopFor(access.getParent()) == affine_.stripe)
      fields.inner.fill({word(0), word(1)});  // only the first turn's item makes it
    Value* pointer = llvm::getLoadStorePointerOperand(&access);
    const std::optional<Polynomial> object = affine_.describe(llvm::getUnderlyingObject(pointer, 0));
    if (!object || affine_.varies(*object)) throw Unfit();
    fields.object = evaluate(*object);
    const std::optional<Polynomial> address = affine_.describe(pointer);
    if (address && follow_loops(access, *address, fields)) return fields;
    if (kind == Access::write) throw Unfit();
    fields.shift = word(Access::any_shift);
    return fields;
  }

  /// Returns whether the loops around the access account for all that varies in its address.
  bool follow_loops(Instruction& access, const Polynomial& address, Fields& fields) {
    const Polynomial shift = affine_.steady_part(address);
    Polynomial rest = (address - shift).without(Affine::iteration_atom);
    fields.address = evaluate(address);
    fields.outer_stride = evaluate(address.factor_of(Affine::iteration_atom));
    fields.shift = word(shifts_.try_emplace(shift.terms, shifts_.size()).first->second);
    for (llvm::Loop* loop = affine_.loops.getLoopFor(access.getParent()); loop != affine_.stripe;
         loop = loop->getParentLoop()) {
      const Counted* counted = affine_.counted(loop);
      const Polynomial stride = counted != nullptr ? address.factor_of(counted->turn) : Polynomial();
      if (access.getParent() == loop->getHeader() && !stride.terms.empty())
        return false;  // the test runs once more than the body
      if (const auto level = levels_.find(loop); level != levels_.end()) {
        fields.inner[level->second] = {evaluate(stride), turns_[loop]};
      } else if (!stride.terms.empty()) {
        widen(fields, evaluate(stride), turns_[loop]);
      }
      if (counted != nullptr) rest = rest.without(counted->turn);
    }
    return !affine_.varies(rest);
  }

  /// By a loop that an item runs whole.
  void widen(Fields& fields, Value* stride, Value* turns) {
    require(
        builder_.CreateICmpULE(builder_.CreateAdd(stride, word(largest_stride)), word(2 * largest_stride)));
    Value* reach = builder_.CreateMul(stride, builder_.CreateSub(turns, word(1)));
    fields.address = builder_.CreateAdd(
        fields.address, builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, reach, word(0)));
    fields.size = builder_.CreateAdd(
        fields.size, builder_.CreateBinaryIntrinsic(llvm::Intrinsic::abs, reach, builder_.getFalse()));
  }

  void list(const Fields& fields) {
    if (listed_ == abi::openmp::most_accesses) throw Unfit();
    std::vector<Value*> words{fields.address,      fields.size,   fields.kind,
                              fields.outer_stride, fields.object, fields.shift};
    for (const Fields::Axis& axis : fields.inner) llvm::append_range(words, axis);
    for (const auto [place, value] : llvm::enumerate(words))
      builder_.CreateStore(value, builder_.CreateInBoundsPtrAdd(survey_.getArg(1),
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
  std::map<decltype(Polynomial::terms), std::int64_t> shifts_{{{}, Access::no_shift}};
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
