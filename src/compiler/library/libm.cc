#include "compiler/library/libm.hpp"

#include <gnu/libc-version.h>

#include <cstring>

#include <llvm/IR/Instructions.h>

#include "compiler/library/calls.hpp"

namespace ferry::compiler {
namespace {

namespace intrinsic = llvm::Intrinsic;
using enum MathFunction::Trait;
using Domain = MathFunction::Domain;

// The domains cover all that glibc 2.35's libmvec has, but sincos.
constexpr MathFunction functions[] = {
    {"__divdc3", only_sets_errno},
    {"__divsc3", only_sets_errno},
    {"__divxc3", only_sets_errno},
    {"__muldc3", only_sets_errno},
    {"__mulsc3", only_sets_errno},
    {"__mulxc3", only_sets_errno},
    {"acos", only_sets_errno | slow | gpu_library, "rr", intrinsic::acos, Domain{-1, 1}},
    {"acosh", only_sets_errno | slow | gpu_library, "rr", {}, Domain{1}},
    {"asin", only_sets_errno | slow | gpu_library, "rr", intrinsic::asin, Domain{-1, 1}},
    {"asinh", only_sets_errno | slow | gpu_library, "rr", {}, Domain{}},
    {"atan", only_sets_errno | slow | gpu_library, "rr", intrinsic::atan, Domain{}},
    {"atan2", only_sets_errno | slow | gpu_library, "rrr", intrinsic::atan2, Domain{1e-15, 1e15}},
    {"atanh", only_sets_errno | slow | gpu_library, "rr", {}, Domain{-1, 1}},
    {"cabs", only_sets_errno | gpu_support},
    {"cacos", only_sets_errno},
    {"cacosh", only_sets_errno},
    {"carg", only_sets_errno},
    {"casin", only_sets_errno},
    {"casinh", only_sets_errno},
    {"catan", only_sets_errno},
    {"catanh", only_sets_errno},
    {"cbrt", only_sets_errno | slow | gpu_library, "rr", {}, Domain{1e-30}},
    {"ccos", only_sets_errno},
    {"ccosh", only_sets_errno},
    {"ceil", gpu_instruction, "rr", intrinsic::ceil},
    {"cexp", only_sets_errno},
    {"clog", only_sets_errno},
    {"copysign", gpu_instruction, "rrr", intrinsic::copysign},
    {"cos", only_sets_errno | slow | gpu_library, "rr", intrinsic::cos, Domain{-1e4, 1e4}},
    {"cosh", only_sets_errno | slow | gpu_library, "rr", intrinsic::cosh, Domain{-87, 87}},
    {"cpow", only_sets_errno},
    {"csin", only_sets_errno},
    {"csinh", only_sets_errno},
    {"csqrt", only_sets_errno},
    {"ctan", only_sets_errno},
    {"ctanh", only_sets_errno},
    {"drem", gpu_support},
    {"erf", only_sets_errno | slow | gpu_library, "rr", {}, Domain{}},
    {"erfc",
     only_sets_errno | unknown_to_llvm | slow | gpu_library | may_underflow,
     "rr",
     {},
     Domain{-1e15, 9}},
    {"exp", only_sets_errno | slow | gpu_library | may_underflow, "rr", intrinsic::exp, Domain{-87, 87}},
    {"exp10", only_sets_errno | slow | gpu_library | may_underflow, "rr", intrinsic::exp10, Domain{-37, 37}},
    {"exp2", only_sets_errno | slow | gpu_library | may_underflow, "rr", intrinsic::exp2, Domain{-126, 126}},
    {"expm1", only_sets_errno | slow | gpu_library | may_underflow, "rr", {}, Domain{-87, 87}},
    {"fabs", gpu_instruction, "rr", intrinsic::fabs},
    {"fdim", only_sets_errno | gpu_support},
    {"floor", gpu_instruction, "rr", intrinsic::floor},
    {"fma", only_sets_errno | gpu_instruction | never_fails, "rrrr", intrinsic::fma},
    {"fmax", gpu_instruction, "rrr", intrinsic::maxnum},
    {"fmin", gpu_instruction, "rrr", intrinsic::minnum},
    {"fmod", only_sets_errno | gpu_library, "rrr"},
    {"hypot", only_sets_errno | slow | gpu_library, "rrr", {}, Domain{1e-15, 1e15}},
    {"ilogb", only_sets_errno | gpu_library, "ir"},
    {"j0", only_sets_errno | unknown_to_llvm | gpu_library, "rr"},
    {"j1", only_sets_errno | unknown_to_llvm | gpu_library, "rr"},
    {"jn", only_sets_errno | unknown_to_llvm | gpu_library, "rir"},
    {"ldexp", only_sets_errno | gpu_library | may_underflow, "rri", intrinsic::ldexp},
    {"lgamma", only_sets_errno | unknown_to_llvm | gpu_library, "rr"},
    {"llrint", only_sets_errno},
    {"llround", only_sets_errno},
    {"log", only_sets_errno | slow | gpu_library, "rr", intrinsic::log, Domain{1e-30}},
    {"log10", only_sets_errno | slow | gpu_library, "rr", intrinsic::log10, Domain{1e-30}},
    {"log1p", only_sets_errno | slow | gpu_library, "rr", {}, Domain{-1}},
    {"log2", only_sets_errno | slow | gpu_library, "rr", intrinsic::log2, Domain{1e-30}},
    {"logb", only_sets_errno | gpu_library | never_fails, "rr"},
    {"lrint", only_sets_errno | unknown_to_llvm},
    {"lround", only_sets_errno | unknown_to_llvm},
    {"nearbyint", gpu_instruction, "rr", intrinsic::nearbyint},
    {"nextafter", only_sets_errno | gpu_library, "rrr"},
    {"nexttoward", gpu_support},
    {"pow", only_sets_errno | slow | gpu_library | may_underflow, "rrr", intrinsic::pow, Domain{1e-3, 12}},
    {"remainder", only_sets_errno | gpu_library, "rrr"},
    {"rint", gpu_instruction, "rr", intrinsic::rint},
    {"round", gpu_instruction, "rr", intrinsic::round},
    {"roundeven", gpu_instruction, "rr", intrinsic::roundeven},
    {"scalbln", gpu_support | may_underflow},
    {"scalbn", only_sets_errno | gpu_library | may_underflow, "rri", intrinsic::ldexp},
    {"sin", only_sets_errno | slow | gpu_library, "rr", intrinsic::sin, Domain{-1e4, 1e4}},
    {"sinh", only_sets_errno | slow | gpu_library, "rr", intrinsic::sinh, Domain{-87, 87}},
    {"sqrt", only_sets_errno | gpu_instruction, "rr", intrinsic::sqrt},
    {"tan", only_sets_errno | slow | gpu_library, "rr", intrinsic::tan, Domain{-1e4, 1e4}},
    {"tanh", only_sets_errno | slow | gpu_library, "rr", intrinsic::tanh, Domain{}},
    {"tgamma", only_sets_errno | gpu_library | may_underflow, "rr"},
    {"trunc", gpu_instruction, "rr", intrinsic::trunc},
    {"y0", only_sets_errno | unknown_to_llvm | gpu_library, "rr"},
    {"y1", only_sets_errno | unknown_to_llvm | gpu_library, "rr"},
    {"yn", only_sets_errno | unknown_to_llvm | gpu_library, "rir"},
};
static_assert(std::ranges::is_sorted(functions, {}, &MathFunction::name));

const MathFunction* find_exactly(std::string_view name) {
  const MathFunction* found = std::ranges::lower_bound(functions, name, {}, &MathFunction::name);
  return found != std::end(functions) && found->name == name ? found : nullptr;
}

bool is_in_this_libmvec(std::string_view name) {
  static const bool has_all = strverscmp(gnu_get_libc_version(), "2.35") >= 0;
  return has_all || llvm::is_contained<std::string_view>({"cos", "exp", "log", "pow", "sin"}, name);
}

}  // namespace

const MathFunction* find_math_function(llvm::StringRef name) {
  if (const MathFunction* found = find_exactly(name)) return found;
  return name.ends_with("f") || name.ends_with("l") ? find_exactly(name.drop_back()) : nullptr;
}

const MathFunction* find_math_function(intrinsic::ID equivalent) {
  const MathFunction* found = std::ranges::find(functions, equivalent, &MathFunction::equivalent);
  return equivalent != intrinsic::not_intrinsic && found != std::end(functions) ? found : nullptr;
}

bool has_math_trait(llvm::StringRef name, unsigned any_trait) {
  const MathFunction* function = find_math_function(name);
  return function != nullptr && function->has(any_trait);
}

const MathFunction* called_on_reals(const llvm::CallInst& call) {
  llvm::Type* type = call.getType();
  if (!type->isDoubleTy() && !type->isFloatTy()) return nullptr;
  if (llvm::any_of(call.args(), [&](const llvm::Use& argument) { return argument->getType() != type; })) {
    return nullptr;
  }
  llvm::StringRef name = library_callee(call);
  if (name.consume_front("llvm.")) {
    name = name.split('.').first;
  } else if (type->isFloatTy() && !name.consume_back("f")) {
    return nullptr;
  }
  const MathFunction* found = find_exactly(name);
  return found != nullptr && found->arity() == call.arg_size() ? found : nullptr;
}

bool has_vector_math(const llvm::CallInst& call) {
  const MathFunction* function = called_on_reals(call);
  return function != nullptr && function->in_libmvec && is_in_this_libmvec(function->name);
}

std::string libm_name(const llvm::CallInst& call) {
  return std::string(called_on_reals(call)->name) + (call.getType()->isFloatTy() ? "f" : "");
}

}  // namespace ferry::compiler
