#include "compiler/gpu/legalise/x86/intrinsics.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/Regex.h>

#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {
namespace {

using llvm::CmpInst;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

/// Writes one intrinsic lane by lane, as a GPU would run it anyway.
class Expansion {
 public:
  Expansion(llvm::IntrinsicInst& call, llvm::StringRef name) : call_(call), name_(name), builder_(&call) {}

  Value* extremum() {
    return each_real([&](unsigned index) {
      Value* left = lane(0, index);
      Value* right = lane(1, index);
      const auto wins = name_.starts_with("min") ? CmpInst::FCMP_OLT : CmpInst::FCMP_OGT;
      return builder_.CreateSelect(builder_.CreateFCmp(wins, left, right), left, right);
    });
  }

  Value* reciprocal() {
    return each_real([&](unsigned index) {
      Value* value = lane(0, index);
      if (name_.starts_with("rsqrt")) value = builder_.CreateUnaryIntrinsic(intrinsic::sqrt, value);
      return masked(index, builder_.CreateFDiv(llvm::ConstantFP::get(element(), 1.0), value));
    });
  }

  Value* round() {
    const intrinsic::ID mode = rounding(call_.arg_size() - 1);
    return each_real([&](unsigned index) {
      return builder_.CreateUnaryIntrinsic(mode, lane(call_.arg_size() - 2, index));
    });
  }

  Value* round_masked() {
    return each([&](unsigned index) {
      return masked(index, builder_.CreateUnaryIntrinsic(rounding(1), lane(0, index)), 2);
    });
  }

  Value* compare() {
    constexpr std::array predicates = {
        CmpInst::FCMP_OEQ, CmpInst::FCMP_OLT, CmpInst::FCMP_OLE, CmpInst::FCMP_UNO,
        CmpInst::FCMP_UNE, CmpInst::FCMP_UGE, CmpInst::FCMP_UGT, CmpInst::FCMP_ORD,
        CmpInst::FCMP_UEQ, CmpInst::FCMP_ULT, CmpInst::FCMP_ULE, CmpInst::FCMP_FALSE,
        CmpInst::FCMP_ONE, CmpInst::FCMP_OGE, CmpInst::FCMP_OGT, CmpInst::FCMP_TRUE};
    return each_real([&](unsigned index) {
      Value* holds = builder_.CreateFCmp(predicates[immediate(2) % 16], lane(0, index), lane(1, index));
      return builder_.CreateBitCast(builder_.CreateSExt(holds, integer_like(element())), element());
    });
  }

  Value* compare_to_integer() {
    auto predicate = name_.contains("neq") ? CmpInst::FCMP_UNE : CmpInst::FCMP_OEQ;
    if (name_.contains("comil")) predicate = name_.contains("le") ? CmpInst::FCMP_OLE : CmpInst::FCMP_OLT;
    if (name_.contains("comig")) predicate = name_.contains("ge") ? CmpInst::FCMP_OGE : CmpInst::FCMP_OGT;
    return builder_.CreateZExt(builder_.CreateFCmp(predicate, lane(0, 0), lane(1, 0)), element());
  }

  Value* convert() {
    if (name_ == "cvtsd2ss") {
      return builder_.CreateInsertElement(argument(0), builder_.CreateFPTrunc(lane(1, 0), element()), 0UL);
    }
    if (!call_.getType()->isVectorTy()) return to_integer(lane(0, 0));
    return each([&](unsigned index) -> Value* {
      if (index >= count(argument(0))) return llvm::Constant::getNullValue(element());
      Value* value = lane(0, index);
      return masked(index,
                    element()->isFloatTy() ? builder_.CreateFPTrunc(value, element()) : to_integer(value));
    });
  }

  Value* gather_signs() {
    Value* signs = builder_.getInt32(0);
    for (unsigned index = 0; index < count(argument(0)); ++index) {
      signs =
          builder_.CreateOr(signs, builder_.CreateShl(builder_.CreateZExt(sign(0, index), element()), index));
    }
    return signs;
  }

  Value* test() {
    Value* left = name_.starts_with("ptestc") ? builder_.CreateNot(argument(0)) : argument(0);
    Value* common = builder_.CreateOrReduce(builder_.CreateAnd(left, argument(1)));
    return builder_.CreateZExt(builder_.CreateIsNull(common), element());
  }

  Value* blend() {
    return each([&](unsigned index) {
      return builder_.CreateSelect(sign(2, index), lane(1, index), lane(0, index));
    });
  }

  /// The count is an integer, one for each lane, or the low 64 bits of a vector. A large one shifts all out.
  Value* shift() {
    const unsigned width = element()->getIntegerBitWidth();
    return each([&](unsigned index) {
      Value* amount = argument(1);
      if (name_[4] == 'v') amount = lane(1, index);
      if (name_[4] == '.') {
        amount = builder_.CreateTrunc(builder_.CreateBitCast(amount, builder_.getInt128Ty()),
                                      builder_.getInt64Ty());
      }
      Value* fits = builder_.CreateICmpULT(amount, llvm::ConstantInt::get(amount->getType(), width));
      amount =
          builder_.CreateSelect(fits, builder_.CreateZExtOrTrunc(amount, element()), constant(width - 1));
      if (name_.starts_with("psra")) return builder_.CreateAShr(lane(0, index), amount);
      Value* shifted = name_.starts_with("psll") ? builder_.CreateShl(lane(0, index), amount)
                                                 : builder_.CreateLShr(lane(0, index), amount);
      return builder_.CreateSelect(fits, shifted, constant(0));
    });
  }

  Value* pack() {
    const unsigned half = per_block() / 2;
    const std::int64_t span = std::int64_t{1} << element()->getIntegerBitWidth();
    const std::int64_t least = name_.starts_with("packss") ? -span / 2 : 0;
    return each([&](unsigned index) {
      Value* value = lane(index / half % 2, (index / per_block() * half) + (index % half));
      const auto limit = [&](std::int64_t bound) {
        return llvm::ConstantInt::getSigned(value->getType(), bound);
      };
      value = builder_.CreateBinaryIntrinsic(intrinsic::smax, value, limit(least));
      value = builder_.CreateBinaryIntrinsic(intrinsic::smin, value, limit(least + span - 1));
      return builder_.CreateTrunc(value, element());
    });
  }

  Value* multiply_add() {
    return each([&](unsigned index) {
      return builder_.CreateAdd(product(2 * index, true), product((2 * index) + 1, true));
    });
  }

  Value* multiply_high() {
    return each([&](unsigned index) {
      return builder_.CreateTrunc(builder_.CreateLShr(product(index, !name_.starts_with("pmulhu")), 16),
                                  element());
    });
  }

  Value* average() {
    return each([&](unsigned index) {
      Value* sum = builder_.CreateAdd(widened(0, index, false), widened(1, index, false));
      return builder_.CreateTrunc(builder_.CreateLShr(builder_.CreateAdd(sum, builder_.getInt32(1)), 1),
                                  element());
    });
  }

  Value* sum_differences() {
    return each([&](unsigned index) {
      Value* sum = builder_.getInt32(0);
      for (unsigned byte = 8 * index; byte < 8 * (index + 1); ++byte) {
        Value* difference = builder_.CreateSub(widened(0, byte, false), widened(1, byte, false));
        sum = builder_.CreateAdd(
            sum, builder_.CreateBinaryIntrinsic(intrinsic::abs, difference, builder_.getFalse()));
      }
      return builder_.CreateZExt(sum, element());
    });
  }

  Value* horizontal() {
    const unsigned half = per_block() / 2;
    return each([&](unsigned index) {
      const unsigned source = index / half % 2;
      const unsigned pair = block_start(index) + (2 * (index % half));
      return add_or_subtract(name_.contains("add"), lane(source, pair), lane(source, pair + 1));
    });
  }

  Value* alternate() {
    return each([&](unsigned index) -> Value* {
      const bool adds = index % 2 == 1;
      if (name_.starts_with("addsub")) return add_or_subtract(adds, lane(0, index), lane(1, index));
      Value* addend = adds ? lane(2, index) : builder_.CreateFNeg(lane(2, index));
      return builder_.CreateFMA(lane(0, index), lane(1, index), addend);
    });
  }

  Value* dot_product() {
    Value* zero = llvm::Constant::getNullValue(element());
    return each([&](unsigned index) {
      const auto term = [&](unsigned place) {
        const unsigned at = block_start(index) + place;
        return (immediate(2) >> (4 + place) & 1) != 0 ? builder_.CreateFMul(lane(0, at), lane(1, at)) : zero;
      };
      if ((immediate(2) >> (index % per_block()) & 1) == 0) return zero;
      Value* sum = builder_.CreateFAdd(term(0), term(1));
      return per_block() == 2 ? sum : builder_.CreateFAdd(sum, builder_.CreateFAdd(term(2), term(3)));
    });
  }

  /// pshufb and vpermilvar choose within a block, and the others across the vector.
  Value* permute() {
    const bool in_block = !name_.starts_with("perm");
    return each([&](unsigned index) {
      Value* choice = lane(1, index);
      if (name_.starts_with("vpermilvar.pd")) choice = builder_.CreateLShr(choice, 1);
      choice = builder_.CreateAnd(choice, (in_block ? per_block() : count(&call_)) - 1);
      if (in_block) choice = builder_.CreateOr(choice, block_start(index));
      Value* chosen = builder_.CreateExtractElement(argument(0), choice);
      return name_.starts_with("pshuf") ? builder_.CreateSelect(sign(1, index), constant(0), chosen) : chosen;
    });
  }

  Value* carry() {
    const intrinsic::ID step =
        name_.starts_with("add") ? intrinsic::uadd_with_overflow : intrinsic::usub_with_overflow;
    Value* carry_in = builder_.CreateZExt(builder_.CreateIsNotNull(argument(0)), argument(1)->getType());
    Value* first = builder_.CreateBinaryIntrinsic(step, argument(1), argument(2));
    Value* second = builder_.CreateBinaryIntrinsic(step, builder_.CreateExtractValue(first, 0), carry_in);
    Value* carry_out =
        builder_.CreateOr(builder_.CreateExtractValue(first, 1), builder_.CreateExtractValue(second, 1));
    Value* pair = builder_.CreateInsertValue(llvm::PoisonValue::get(call_.getType()),
                                             builder_.CreateZExt(carry_out, builder_.getInt8Ty()), 0);
    return builder_.CreateInsertValue(pair, builder_.CreateExtractValue(second, 0), 1);
  }

  Value* load() { return builder_.CreateAlignedLoad(call_.getType(), argument(0), llvm::Align()); }
  /// Boost.Math asks whether subnormals are flushed. This is the default: no, and rounding to nearest.
  Value* store_control() { return builder_.CreateStore(builder_.getInt32(0x1F80), argument(0)); }
  Value* fence() { return builder_.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent); }
  Value* hint() { return builder_.CreateIntrinsic(intrinsic::donothing, {}); }

 private:
  static unsigned count(const Value* vector) {
    return llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
  }
  llvm::Type* element() const { return call_.getType()->getScalarType(); }
  llvm::Type* integer_like(llvm::Type* type) { return builder_.getIntNTy(type->getScalarSizeInBits()); }
  Value* constant(std::uint64_t value) const { return llvm::ConstantInt::get(element(), value); }
  Value* argument(unsigned index) const { return call_.getArgOperand(index); }
  unsigned immediate(unsigned index) const {
    return llvm::cast<llvm::ConstantInt>(argument(index))->getZExtValue();
  }
  intrinsic::ID rounding(unsigned index) const {
    constexpr std::array modes = {intrinsic::roundeven, intrinsic::floor, intrinsic::ceil, intrinsic::trunc};
    return modes[(immediate(index) & 4) != 0 ? 0 : immediate(index) & 3];
  }
  Value* lane(unsigned source, unsigned index) {
    return builder_.CreateExtractElement(argument(source), index);
  }

  // Wide instructions work on blocks of 128 bits, one by one.
  unsigned per_block() const { return 128 / element()->getScalarSizeInBits(); }
  unsigned block_start(unsigned index) const { return index - (index % per_block()); }

  Value* sign(unsigned source, unsigned index) {
    Value* value = lane(source, index);
    return builder_.CreateIsNeg(builder_.CreateBitCast(value, integer_like(value->getType())));
  }

  Value* widened(unsigned source, unsigned index, bool is_signed) {
    return builder_.CreateIntCast(lane(source, index), builder_.getInt32Ty(), is_signed);
  }

  Value* product(unsigned index, bool is_signed) {
    return builder_.CreateMul(widened(0, index, is_signed), widened(1, index, is_signed));
  }

  Value* add_or_subtract(bool adds, Value* left, Value* right) {
    if (element()->isIntegerTy())
      return adds ? builder_.CreateAdd(left, right) : builder_.CreateSub(left, right);
    return adds ? builder_.CreateFAdd(left, right) : builder_.CreateFSub(left, right);
  }

  /// What does not fit, NaN too, becomes the least integer.
  Value* to_integer(Value* real) {
    if (!name_.contains("cvtt")) real = builder_.CreateUnaryIntrinsic(intrinsic::roundeven, real);
    const unsigned width = element()->getIntegerBitWidth();
    Value* fits = builder_.CreateFCmpOLT(builder_.CreateUnaryIntrinsic(intrinsic::fabs, real),
                                         llvm::ConstantFP::get(real->getType(), 1UL << (width - 1)));
    return builder_.CreateSelect(fits, builder_.CreateFPToSI(real, element()), constant(1UL << (width - 1)));
  }

  /// AVX-512 follows the operand with a default for each lane and a mask.
  Value* masked(unsigned index, Value* value, unsigned defaults = 1) {
    if (call_.arg_size() < 3) return value;
    Value* is_chosen =
        builder_.CreateTrunc(builder_.CreateLShr(argument(defaults + 1), index), builder_.getInt1Ty());
    return builder_.CreateSelect(is_chosen, value, lane(defaults, index));
  }

  Value* each(llvm::function_ref<Value*(unsigned)> make_lane) {
    Value* result = llvm::PoisonValue::get(call_.getType());
    for (unsigned index = 0; index < count(&call_); ++index) {
      result = builder_.CreateInsertElement(result, make_lane(index), index);
    }
    return result;
  }

  /// The scalar forms change the first lane alone.
  Value* each_real(llvm::function_ref<Value*(unsigned)> make_lane) {
    if (!name_.ends_with(".ss") && !name_.ends_with(".sd")) return each(make_lane);
    return builder_.CreateInsertElement(argument(0), make_lane(0), 0UL);
  }

  llvm::IntrinsicInst& call_;
  llvm::StringRef name_;
  llvm::IRBuilder<> builder_;
};

struct Rule {
  llvm::StringRef pattern;  // of the whole name, after its instruction set and before its width
  Value* (Expansion::*expand)();
};

constexpr Rule rules[] = {
    {"(min|max).[ps][sd]", &Expansion::extremum},
    {"(rcp|rsqrt).[ps]s|(rcp|rsqrt)14.p[sd]", &Expansion::reciprocal},
    {"round.[ps][sd]", &Expansion::round},
    {"mask.rndscale.p[sd]", &Expansion::round_masked},
    {"cmp.[ps][sd]", &Expansion::compare},
    {"u?comi(eq|neq|lt|le|gt|ge).s[sd]", &Expansion::compare_to_integer},
    {"cvtt?s[sd]2si(64)?|cvtt?.?p[sd]2dq|cvt.?pd2.?ps|cvtsd2ss|mask.cvtt?p[sd]2dq", &Expansion::convert},
    {"movmsk.p[sd]|pmovmskb", &Expansion::gather_signs},
    {"ptest[zc]", &Expansion::test},
    {"blendv.?p[sd]|pblendvb", &Expansion::blend},
    {"ps(ll|rl|ra)[iv]?.[wdq]", &Expansion::shift},
    {"pack[su]s(wb|dw)", &Expansion::pack},
    {"pmadd.wd", &Expansion::multiply_add},
    {"pmulhu?.w", &Expansion::multiply_high},
    {"pavg.[bw]", &Expansion::average},
    {"psad.bw", &Expansion::sum_differences},
    {"h(add|sub).p[sd]|ph(add|sub).[wd]", &Expansion::horizontal},
    {"(vfm)?addsub.p[sd]", &Expansion::alternate},
    {"dp.?p[sd]", &Expansion::dot_product},
    {"pshuf.b|vpermilvar.p[sd]|perm(d|ps)|permvar.[sd][fi]", &Expansion::permute},
    {"addcarry|subborrow", &Expansion::carry},
    {"ldu.dq", &Expansion::load},
    {"stmxcsr", &Expansion::store_control},
    {"[lms]fence", &Expansion::fence},
    {"pause|vzeroupper", &Expansion::hint},
};

/// AVX-512 can name a rounding mode in a last argument, where 4 is the usual one, and round to a fraction.
bool overrides_rounding(const llvm::IntrinsicInst& call, llvm::StringRef name) {
  const auto immediate = [&](unsigned index) {
    return llvm::cast<llvm::ConstantInt>(call.getArgOperand(index))->getZExtValue();
  };
  if (name.starts_with("mask.rndscale")) return immediate(1) >= 16;
  return (name.starts_with("vfmaddsub") || name.starts_with("mask.cvtp")) && call.arg_size() == 4 &&
         immediate(3) != 4;
}

}  // namespace

void lower_x86_intrinsics(llvm::Module& module) {
  for (llvm::Function& function : module) {
    llvm::StringRef name = function.getName();
    if (!name.consume_front("llvm.x86.")) continue;
    if (name.starts_with("ss") || name.starts_with("avx") || name.starts_with("fma."))
      name = name.split('.').second;
    const Rule* rule = llvm::find_if(rules, [&](const Rule& candidate) {
      return llvm::Regex(("^(" + candidate.pattern + ")(\\.[0-9]+)?$").str()).match(name);
    });
    if (rule == std::end(rules)) continue;
    for (llvm::CallBase* user : calls_of(function)) {
      auto& call = llvm::cast<llvm::IntrinsicInst>(*user);
      if (!overrides_rounding(call, name)) replace(call, (Expansion(call, name).*rule->expand)());
    }
  }
}

}  // namespace ferry::compiler
