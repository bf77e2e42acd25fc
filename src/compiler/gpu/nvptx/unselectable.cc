#include "compiler/gpu/nvptx/unselectable.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/gpu/legalise/x86/long_double.hpp"
#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {
namespace {

/// Intrinsics that NVPTX selects or call_libdevice rewrites. Any other, even one that LLVM adds later, is
/// refused.
constexpr llvm::StringRef known_intrinsics =
    " abs acos annotation arithmetic.fence asin assume atan atan2 bitreverse bswap canonicalize ceil copysign"
    " cos cosh ctlz ctpop cttz donothing exp exp10 exp2 expect expect.with.probability"
    " experimental.noalias.scope.decl fabs fake.use floor fma fmuladd fptosi.sat fptoui.sat frexp fshl fshr"
    " invariant.end invariant.start is.constant is.fpclass launder.invariant.group ldexp lifetime.end"
    " lifetime.start llrint llround log log10 log2 lrint lround maximum maximumnum maxnum memcpy"
    " memcpy.inline memmove memset memset.inline minimum minimumnum minnum modf nearbyint objectsize pow powi"
    " ptr.annotation ptrmask rint round roundeven sadd.sat sadd.with.overflow scmp sideeffect sin sincos sinh"
    " smax smin smul.with.overflow sqrt sshl.sat ssub.sat ssub.with.overflow stackrestore stacksave"
    " strip.invariant.group tan tanh trunc uadd.sat uadd.with.overflow ucmp umax umin umul.with.overflow"
    " ushl.sat usub.sat usub.with.overflow var.annotation ";

/// Clang's address spaces for x86 segments and 32-bit pointers start here.
constexpr unsigned first_x86_address_space = 256;

std::string check_type(const llvm::Type& type) {
  if (type.isFP128Ty()) return "arithmetic on __float128";
  if (type.isX86_FP80Ty()) return "this use of long double";
  if (type.isX86_AMXTy()) return "an x86 matrix tile";
  if (type.isPointerTy() && type.getPointerAddressSpace() >= first_x86_address_space) {
    return "a pointer into an x86 segment";
  }
  for (const llvm::Type* part : type.subtypes()) {
    if (std::string problem = check_type(*part); !problem.empty()) return problem;
  }
  return "";
}

std::string check_intrinsic(const llvm::CallBase& call) {
  llvm::StringRef name = llvm::Intrinsic::getBaseName(call.getIntrinsicID());
  name.consume_front("llvm.");
  if (name.starts_with("nvvm.") || name.starts_with("vector.reduce.")) return "";
  if (name.consume_front("x86.")) return "the x86 intrinsic " + name.str();
  if (name.starts_with("experimental.constrained.")) return "arithmetic that obeys the rounding mode";
  if (name.starts_with("fpto") && call.getType()->getScalarSizeInBits() > 64) {
    return "a saturating conversion to more than 64 bits";
  }
  const bool returns_vectors = call.getType()->isStructTy() &&
                               call.getType()->getStructElementType(0)->isFPOrFPVectorTy() &&
                               call.getType()->getStructElementType(0)->isVectorTy();
  if (returns_vectors || !known_intrinsics.contains(" " + name.str() + " ")) {
    return "the compiler built-in " + name.str();
  }
  return "";
}

std::string check_call(const llvm::CallBase& call) {
  if (const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand())) {
    // ferry's own device code has PTX, which lacks the flag clobbers that Clang adds for x86.
    if (!llvm::StringRef(assembly->getConstraintString()).contains("~{dirflag}")) return "";
    return "the inline assembly \"" + assembly->getAsmString().str() + "\"";
  }
  if (call.getIntrinsicID() != llvm::Intrinsic::not_intrinsic) return check_intrinsic(call);
  if (call.getCalledFunction() == nullptr) return "a call that does not match its function's prototype";
  if (call.getFunctionType()->isVarArg()) return "this call with variable arguments";
  const llvm::Function& callee = *call.getCalledFunction();
  if (callee.isDeclaration() && callee.getName().starts_with(extended_prefix)) {
    return "the operation " + callee.getName().substr(extended_prefix.size()).str() + " on long double";
  }
  const bool passes_odd_width = llvm::any_of(call.getFunctionType()->subtypes(), [](const llvm::Type* type) {
    return type->isIntegerTy() && type->getIntegerBitWidth() > 64 && type->getIntegerBitWidth() < 128;
  });
  if (passes_odd_width) return "passing an integer of 65 to 127 bits";
  return "";
}

std::string check_atomic(const llvm::Instruction& access, llvm::Type* type, llvm::Align alignment) {
  const std::uint64_t bytes = access.getDataLayout().getTypeStoreSize(type);
  if (bytes > sizeof(std::uint64_t)) return "an atomic operation on more than 8 bytes";
  return alignment.value() < bytes ? "a misaligned atomic operation" : "";
}

std::string check_operation(const llvm::Instruction& instruction) {
  if (llvm::isa<llvm::InvokeInst, llvm::ResumeInst, llvm::LandingPadInst>(instruction)) {
    return "this kind of exception handling";
  }
  if (llvm::isa<llvm::IndirectBrInst>(instruction)) return "this computed goto";
  if (llvm::isa<llvm::VAArgInst>(instruction)) return "va_arg of this type";
  if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) return check_call(*call);
  if (const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
    return check_atomic(*update, update->getType(), update->getAlign());
  }
  if (const auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
    return check_atomic(*swap, swap->getNewValOperand()->getType(), swap->getAlign());
  }
  if (instruction.isAtomic() && !llvm::isa<llvm::FenceInst>(instruction)) {
    return check_atomic(instruction, llvm::getLoadStoreType(&instruction),
                        llvm::getLoadStoreAlignment(&instruction));
  }
  return "";
}

std::string check(const llvm::Instruction& instruction) {
  std::string problem = check_operation(instruction);
  if (problem.empty()) problem = check_type(*instruction.getType());
  for (const llvm::Value* operand : instruction.operand_values()) {
    if (problem.empty()) problem = check_type(*operand->getType());
  }
  return problem;
}

}  // namespace

std::vector<std::pair<llvm::Instruction*, std::string>> find_unselectable(llvm::Module& module) {
  std::vector<std::pair<llvm::Instruction*, std::string>> found;
  for (llvm::Instruction* instruction : instructions_of<llvm::Instruction>(module)) {
    if (llvm::isa<llvm::PHINode>(instruction)) continue;
    if (std::string problem = check(*instruction); !problem.empty()) {
      found.emplace_back(instruction, std::move(problem));
    }
  }
  return found;
}

}  // namespace ferry::compiler
