// The parts of require("ferry") that call the library. live/nested.lua and the module build on them.
#include <cmath>

#include <llvm/IR/Module.h>

#include "ferry/integral.hpp"
#include "frontend/lua/generate/builtins.hpp"
#include "frontend/lua/generate/calls.hpp"
#include "frontend/lua/generate/strings.hpp"

namespace ferry::lua {
namespace {

Values random_pair(Emitter& e, const Values& arguments) {
  auto& ir = e.ir;
  llvm::Type* word = ir.getInt64Ty();
  std::vector<llvm::Value*> words;
  for (std::size_t k = 0; k < 3; ++k) {
    const Value number = to_number(e, e.at(arguments, k));
    words.push_back(number.type.range() ? number.integer
                                        : ir.CreateFreeze(ir.CreateFPToSI(number.number, word)));
  }
  llvm::Value* bits = ir.CreateCall(
      e.module.getOrInsertFunction("ferry_random_block", llvm::StructType::get(word, word), word, word, word),
      words);
  const auto uniform = [&](unsigned half) {
    return e.number(
        ir.CreateCall(e.module.getOrInsertFunction("ferry_uniform_from_bits", ir.getDoubleTy(), word),
                      ir.CreateExtractValue(bits, half)));
  };
  return {uniform(0), uniform(1)};
}

/// A Lua value as `double (*)(double, void* context)`. After a failure it gives NaN, until `finish` raises
/// it.
class Callback {
 public:
  Callback(Emitter& e, const Value& callee)
      : e_(e),
        context_(
            e.variable(llvm::ArrayType::get(e.ir.getInt64Ty(), sizeof(Context) / sizeof(std::int64_t)))) {
    e.ir.CreateStore(e.scope.arena, e.offset(context_, offsetof(Context, arena)));
    e.ir.CreateStore(e.scope.depth, e.offset(context_, offsetof(Context, depth)));
    e.ir.CreateStore(e.ir.getInt32(0), e.offset(context_, offsetof(Context, code)));
    e.store_slot(e.offset(context_, offsetof(Context, callee)), callee);
    define(callee.type);
  }

  llvm::Function* function() const { return function_; }
  llvm::Value* context() const { return context_; }

  void finish() {
    if (error_.empty()) return;
    llvm::Value* code = code_in(context_);
    e_.when(e_.ir.CreateIsNotNull(code),
            [&] { e_.propagate(code, e_.load_slot(e_.offset(context_, offsetof(Context, error)), error_)); });
  }

 private:
  struct Context {
    Arena* arena;
    std::int32_t depth;
    std::int32_t code;
    Slot callee;
    Slot error;
  };

  llvm::Value* code_in(llvm::Value* context) {
    return e_.load(e_.ir.getInt32Ty(), e_.offset(context, offsetof(Context, code)));
  }

  void define(const Type& callee) {
    auto& ir = e_.ir;
    function_ = llvm::Function::Create(
        llvm::FunctionType::get(ir.getDoubleTy(), {ir.getDoubleTy(), ir.getPtrTy()}, false),
        llvm::Function::InternalLinkage, "integrand", e_.module);
    llvm::Value* context = function_->getArg(1);
    const llvm::IRBuilderBase::InsertPointGuard callers_place(ir);
    llvm::BasicBlock* callers_block = ir.GetInsertBlock();
    Scope caller = std::move(e_.scope);
    e_.begin_function(function_, *caller.stack.back().prototype);
    e_.scope.stack = caller.stack;  // so its types are this call's own, as if it were inlined
    e_.scope.arena = e_.load(ir.getPtrTy(), e_.offset(context, offsetof(Context, arena)));
    e_.scope.depth = e_.load(ir.getInt32Ty(), e_.offset(context, offsetof(Context, depth)));
    e_.scope.leave = [&](llvm::Value* code, const Value& error) {
      error_.add(error.type);
      ir.CreateStore(code, e_.offset(context, offsetof(Context, code)));
      e_.store_slot(e_.offset(context, offsetof(Context, error)), error);
      ir.CreateRet(e_.real(NAN));
    };
    e_.when(ir.CreateIsNotNull(code_in(context)), [&] {
      ir.CreateRet(e_.real(NAN));
      e_.end_path();
    });
    const Value target = e_.load_slot(e_.offset(context, offsetof(Context, callee)), callee);
    const Value result =
        to_number(e_, e_.first(call(e_, target, e_.number(function_->getArg(0)))),
                  [&](const Value&) { return e_.raise("the integrand did not return a number"); });
    if (e_.reachable()) ir.CreateRet(result.number);
    e_.end_function();
    e_.scope = std::move(caller);
    e_.resume(callers_block);
  }

  Emitter& e_;
  llvm::Value* context_;
  llvm::Function* function_ = nullptr;
  Type error_;
};

/// Gives the value, error, evaluations and point, and the reason if it did not converge.
Values quadrature(Emitter& e, const Values& arguments) {
  if (arguments.items.empty()) {
    return e.refuse("inside an item, ferry.integrate takes one variable and one value; nest its calls");
  }
  auto& ir = e.ir;
  std::vector<llvm::Value*> operands(2);
  for (std::size_t k = 1; k <= 5; ++k) operands.push_back(to_number(e, e.at(arguments, k)).number);
  operands.push_back(e.at(arguments, 6).object);  // read only if there are breaks
  operands.push_back(e.integer(to_number(e, e.at(arguments, 7))));
  if (!e.reachable()) return {};
  Callback integrand(e, e.first(arguments));
  operands[0] = integrand.function();
  operands[1] = integrand.context();
  llvm::Value* result =
      e.variable(llvm::ArrayType::get(ir.getInt64Ty(), sizeof(Integral<>) / sizeof(std::int64_t)));
  operands.push_back(result);
  e.run_time("integrate", ir.getVoidTy(), operands);
  integrand.finish();

  const auto part = [&](llvm::Type* type, std::size_t offset) {
    return e.load(type, e.offset(result, offset));
  };
  const auto real = [&](std::size_t offset) { return e.number(part(ir.getDoubleTy(), offset)); };
  const std::vector<Value> numbers{
      real(offsetof(Integral<>, value)), real(offsetof(Integral<>, error)),
      e.whole(part(ir.getInt64Ty(), offsetof(Integral<>, evaluations)), {0, Range::limit}),
      real(offsetof(Integral<>, point))};
  llvm::Value* verdict = part(ir.getInt8Ty(), offsetof(Integral<>, verdict));
  Merge reason(e);
  for (int failure = 1; failure <= static_cast<int>(Verdict::all_zero); ++failure) {
    e.when(ir.CreateICmpEQ(verdict, ir.getInt8(failure)),
           [&] { reason.add(e.string(describe(static_cast<Verdict>(failure)))); });
  }
  reason.add(e.nil());
  return e.prepend(numbers, reason.finish());
}

}  // namespace

Builtins ferry_library() { return {{"ferry.quadrature", quadrature}, {"ferry.random_pair", random_pair}}; }

}  // namespace ferry::lua
