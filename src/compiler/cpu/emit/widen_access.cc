#include "compiler/cpu/emit/widen_access.hpp"

#include "compiler/cpu/emit/lane_by_lane.hpp"
#include "compiler/cpu/emit/prefetch.hpp"

namespace ferry::compiler::cpu {
namespace {

class AccessWidener {
 public:
  AccessWidener(GroupBuilder& builder, llvm::Instruction& access)
      : builder_(builder),
        access_(access),
        address_(llvm::getLoadStorePointerOperand(&access)),
        element_(llvm::getLoadStoreType(&access)),
        type_(builder.wide_type(element_)),
        bytes_(access.getDataLayout().getTypeStoreSize(element_)),
        alignment_(llvm::getLoadStoreAlignment(&access)),
        stored_(llvm::isa<llvm::StoreInst>(access) ? builder.wide(access.getOperand(0)) : nullptr) {}

  llvm::Value* emit() {
    switch (builder_.plan.form(access_)) {
      case Form::interleaved: return interleaved();
      case Form::contiguous:
        return builder_.if_else(
            builder_.is_exact(address_), [&] { return contiguous(); }, [&] { return irregular(); });
      case Form::strided: return strided();
      default: return scattered();
    }
  }

 private:
  llvm::Value* finish(llvm::Instruction* emitted) const {
    emitted->copyMetadata(access_, {llvm::LLVMContext::MD_tbaa});
    return stored_ != nullptr ? nullptr : emitted;
  }

  llvm::Value* whole(llvm::Align alignment) {
    llvm::Value* base = builder_.scalar(address_);
    if (stored_ != nullptr) return finish(builder_.CreateAlignedStore(stored_, base, alignment));
    return finish(builder_.CreateAlignedLoad(type_, base, alignment));
  }

  /// The other lanes' elements are this thread's own, and matter only if those lanes will run again.
  llvm::Value* interleaved() {
    const llvm::Align alignment(std::min<std::uint64_t>(bytes_ * builder_.lanes, cache_line_bytes));
    if (stored_ != nullptr && !builder_.is_converged) {
      stored_ = builder_.blend(builder_.mask, stored_,
                               builder_.CreateAlignedLoad(type_, builder_.scalar(address_), alignment));
    }
    return whole(alignment);
  }

  llvm::Value* contiguous() {
    const VectorUnit unit = builder_.plan.unit;
    if (stored_ != nullptr) prefetch_for_later_groups(builder_, access_, builder_.scalar(address_), bytes_);
    const auto masked = [&] {
      if (!unit.has_masked_access(8 * bytes_)) return irregular();
      llvm::Value* base = builder_.scalar(address_);
      if (stored_ != nullptr) {
        return finish(builder_.CreateMaskedStore(stored_, base, alignment_, builder_.mask));
      }
      return finish(builder_.CreateMaskedLoad(type_, base, alignment_, builder_.mask));
    };
    // AVX2's masked stores are very slow on AMD's processors.
    if (unit.is_avx512() || (stored_ == nullptr && unit.has_masked_access(8 * bytes_))) return masked();
    return builder_.if_else(builder_.all(builder_.mask), [&] { return whole(alignment_); }, masked);
  }

  llvm::Value* strided() {
    const std::int64_t stride = builder_.plan.shape(address_).stride;
    llvm::Value* base = builder_.scalar(address_);
    llvm::Value* is_exact = builder_.is_exact(address_);
    if (stride == 0 && stored_ == nullptr) {
      const auto shared = [&] {
        return builder_.splat(finish(builder_.CreateAlignedLoad(element_, base, alignment_)));
      };
      return builder_.if_else(is_exact, shared, [&] { return irregular(); });
    }
    const auto every_lane = [&] {
      return by_element(
          [&](unsigned lane) { return builder_.CreatePtrAdd(base, builder_.getInt64(lane * stride)); });
    };
    return builder_.if_else(builder_.CreateAnd(builder_.all(builder_.mask), is_exact), every_lane,
                            [&] { return irregular(); });
  }

  /// Where the lanes are converged this is rare, as at the end of a range, so short code matters more.
  llvm::Value* irregular() {
    return builder_.is_converged ? emit_lane_by_lane(builder_, access_) : scattered();
  }

  llvm::Value* scattered() {
    llvm::Value* addresses = builder_.wide(address_);
    if (builder_.plan.arrays.interleaved.contains(address_)) {
      addresses = builder_.CreatePtrAdd(addresses, builder_.steps(builder_.getInt64Ty(), bytes_));
    }
    if (builder_.plan.unit.is_avx512() && bytes_ >= 4) {
      if (stored_ != nullptr) {
        return finish(builder_.CreateMaskedScatter(stored_, addresses, alignment_, builder_.mask));
      }
      return finish(builder_.CreateMaskedGather(type_, addresses, alignment_, builder_.mask));
    }
    if (builder_.plan.unit.is_avx512() && stored_ == nullptr && bytes_ == 1) return from_words(addresses);
    // Idle lanes use a spare slot, which is quicker than a branch for each lane.
    llvm::AllocaInst* spare = builder_.new_slot(element_);
    spare->setAlignment(std::max(alignment_, spare->getAlign()));
    addresses = builder_.blend(builder_.mask, addresses, builder_.splat(spare));
    return by_element([&](unsigned lane) { return builder_.CreateExtractElement(addresses, lane); });
  }

  /// There is no gather of bytes. The aligned word that holds one is always on the same page. A short may
  /// straddle two words, whatever its type promises.
  llvm::Value* from_words(llvm::Value* addresses) {
    llvm::Type* words = builder_.wide_type(builder_.getInt32Ty());
    llvm::Type* offsets = builder_.wide_type(builder_.getInt64Ty());
    llvm::Value* places = builder_.CreateAnd(builder_.CreatePtrToInt(addresses, offsets), 3);
    llvm::Value* whole = builder_.CreateMaskedGather(
        words, builder_.CreatePtrAdd(addresses, builder_.CreateNeg(places)), llvm::Align(4), builder_.mask);
    return builder_.CreateTrunc(
        builder_.CreateLShr(whole, builder_.CreateShl(builder_.CreateTrunc(places, words), 3)), type_);
  }

  llvm::Value* by_element(llvm::function_ref<llvm::Value*(unsigned)> address_of) {
    llvm::Value* loaded = llvm::PoisonValue::get(type_);
    for (unsigned lane = 0; lane < builder_.lanes; ++lane) {
      if (stored_ != nullptr) {
        finish(builder_.CreateAlignedStore(builder_.CreateExtractElement(stored_, lane), address_of(lane),
                                           alignment_));
      } else {
        loaded = builder_.CreateInsertElement(
            loaded, finish(builder_.CreateAlignedLoad(element_, address_of(lane), alignment_)), lane);
      }
    }
    return stored_ != nullptr ? nullptr : loaded;
  }

  GroupBuilder& builder_;
  llvm::Instruction& access_;
  llvm::Value* address_;
  llvm::Type* element_;
  llvm::Type* type_;
  std::uint64_t bytes_;
  llvm::Align alignment_;
  llvm::Value* stored_;  // null for a load
};

}  // namespace

llvm::Value* widen_access(GroupBuilder& builder, llvm::Instruction& access) {
  return AccessWidener(builder, access).emit();
}

}  // namespace ferry::compiler::cpu
