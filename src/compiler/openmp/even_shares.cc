#include "compiler/openmp/even_shares.hpp"

#include "compiler/openmp/loop/libomp.hpp"
#include "compiler/openmp/loop/worksharing.hpp"

namespace ferry::compiler::openmp {
namespace {

using llvm::Value;

/// for_static_init takes (location, thread, schedule, the four slots, step, chunk).
bool is_even(const llvm::CallBase* start) {
  const auto* step = llvm::dyn_cast<llvm::ConstantInt>(start->getArgOperand(7));
  return llvm::isa<llvm::CallInst>(start) && is_static_even(*start) && step != nullptr && step->isOne();
}

/// As abi::openmp::Schedule::even describes it.
void compute_share(llvm::CallBase& start) {
  llvm::IRBuilder<> builder(&start);
  llvm::Type* type = start.getArgOperand(7)->getType();
  const auto ask = [&](const char* name) {
    return builder.CreateZExt(call_runtime(builder, name, builder.getInt32Ty(), start.getArgOperand(0)),
                              type);
  };
  Value* thread = ask("__kmpc_bound_thread_num");
  Value* threads = ask("__kmpc_bound_num_threads");

  const Slots slots = find_slots(start);
  Value* one = llvm::ConstantInt::get(type, 1);
  Value* lower = builder.CreateLoad(type, slots.lower);
  Value* upper = builder.CreateLoad(type, slots.upper);
  Value* is_empty = construct_of(&start).ends_with("u") ? builder.CreateICmpULT(upper, lower)
                                                        : builder.CreateICmpSLT(upper, lower);
  Value* count = builder.CreateSelect(is_empty, llvm::ConstantInt::get(type, 0),
                                      builder.CreateAdd(builder.CreateSub(upper, lower), one));
  Value* share = builder.CreateUDiv(count, threads);
  Value* longer_shares = builder.CreateURem(count, threads);
  const auto start_of = [&](Value* number) {
    return builder.CreateAdd(builder.CreateMul(number, share),
                             builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, number, longer_shares));
  };
  Value* begin = start_of(thread);
  Value* end = start_of(builder.CreateAdd(thread, one));
  builder.CreateStore(builder.CreateAdd(lower, begin), slots.lower);
  builder.CreateStore(builder.CreateSub(builder.CreateAdd(lower, end), one), slots.upper);
  builder.CreateStore(count, slots.stride);
  Value* is_last = builder.CreateAnd(builder.CreateICmpEQ(end, count), builder.CreateICmpNE(begin, end));
  builder.CreateStore(builder.CreateZExt(is_last, builder.getInt32Ty()), slots.is_last);
  start.eraseFromParent();
}

}  // namespace

void compute_even_shares(llvm::Function& function) {
  const std::vector<llvm::CallBase*> starts = find_constructs(function, "for_static_init");
  const std::vector<llvm::CallBase*> ends = find_constructs(function, "for_static_fini");
  if (starts.empty() || !llvm::all_of(starts, is_even) || !llvm::all_of(ends, llvm::IsaPred<llvm::CallInst>))
    return;
  for (llvm::CallBase* start : starts) compute_share(*start);
  for (llvm::CallBase* end : ends) end->eraseFromParent();
}

}  // namespace ferry::compiler::openmp
