#include "compiler/cpu/emit/prefetch.hpp"

#include <llvm/Analysis/ValueTracking.h>

namespace ferry::compiler::cpu {
namespace {

// More would take too many lines from the thread that has the next part of the range.
constexpr std::int64_t bytes_ahead = 1024;

}  // namespace

void prefetch_for_later_groups(GroupBuilder& builder, const llvm::Instruction& access, llvm::Value* lowest,
                               std::int64_t stride) {
  if (!builder.plan.unit.prefetches_late ||
      builder.plan.order.loops().getLoopFor(access.getParent()) != nullptr ||
      llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(llvm::getLoadStorePointerOperand(&access)))) {
    return;
  }
  const std::int64_t span = std::abs(stride) * builder.lanes;
  const std::int64_t ahead = (stride < 0 ? -1 : 1) * std::max(span, bytes_ahead);
  llvm::Value* for_reading = builder.getInt32(0);
  llvm::Value* into_first_cache = builder.getInt32(3);
  llvm::Value* of_data = builder.getInt32(1);
  for (std::int64_t offset = 0; offset < span; offset += cache_line_bytes) {
    builder.CreateIntrinsic(llvm::Intrinsic::prefetch, {lowest->getType()},
                            {builder.CreatePtrAdd(lowest, builder.getInt64(ahead + offset)), for_reading,
                             into_first_cache, of_data});
  }
}

}  // namespace ferry::compiler::cpu
