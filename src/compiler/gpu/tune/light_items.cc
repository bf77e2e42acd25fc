#include "compiler/gpu/tune/light_items.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/gpu/stops/device_calls.hpp"
#include "compiler/item/accesses.hpp"
#include "compiler/item/argument_words.hpp"
#include "compiler/library/gpu_mathematics.hpp"

namespace ferry::compiler {
namespace {

constexpr unsigned most_instructions = 120;
constexpr std::uint64_t bytes_per_thread = 32;
constexpr std::uint64_t most_lanes = 8;

bool has_loop(const llvm::Function& item) {
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
  llvm::FindFunctionBackedges(item, back_edges);
  return !back_edges.empty();
}

bool is_short(const llvm::Function& item) {
  return item.getInstructionCount() <= most_instructions &&
         llvm::none_of(llvm::instructions(item), [](const llvm::Instruction& instruction) {
           const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
           return needs_gpu_library(instruction) || (call != nullptr && !as_word(*call) &&
                                                     !call->doesNotReturn() && call->getIntrinsicID() == 0);
         });
}

struct Stream {
  abi::Range range;
  bool is_column;
};

/// The arrays that items step through, by their address and whether they are written.
using Streams = llvm::MapVector<std::pair<const llvm::Value*, unsigned>, Stream>;

Streams find_streams(const Job& job) {
  Streams streams;
  for (llvm::Instruction& instruction : llvm::instructions(*job.item)) {
    if (instruction.isAtomic() || instruction.isVolatile()) continue;
    for (const Access& access : accesses_of(instruction)) {
      const llvm::Value* pointer = *access.pointer;
      if (const std::optional<abi::Range> range = range_of(job, access); range && range->stride != 0) {
        streams.insert({{llvm::getUnderlyingObject(pointer, 0), access.writes},
                        {*range, pointer->getType()->getPointerAddressSpace() != 0}});
      }
    }
  }
  return streams;
}

}  // namespace

void pace_light_items(Job& job) {
  if (job.request.target == abi::Target::traced || !is_short(*job.item) || has_loop(*job.item)) return;
  // Atomic updates then set the pace, and not the loads.
  if (llvm::any_of(llvm::instructions(*job.item), llvm::IsaPred<llvm::AtomicRMWInst>)) return;
  const Streams streams = find_streams(job);
  std::uint64_t bytes = 0;
  for (const auto& [key, stream] : streams)
    bytes += std::min<std::uint64_t>(std::abs(stream.range.stride), 1024);
  if (bytes == 0 || bytes > bytes_per_thread) return;
  job.kernel.lanes = std::min(most_lanes, std::bit_floor(bytes_per_thread / bytes));

  const abi::Hints& hints = job.kernel.hints;
  if (hints.check_everything || !hints.unfetchable.empty()) return;  // a stream may have no memory behind it
  llvm::IRBuilder<> builder(&*job.item->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  for (const auto& [key, stream] : streams) {
    if (stream.range.use != abi::Range::read) continue;
    call_device(builder, "read_ahead", builder.getVoidTy(),
                {job.item->getArg(0), job.item->getArg(1), write_expression(job, builder, stream.range.base),
                 builder.getInt64(stream.range.stride), builder.getInt1(stream.is_column)})
        ->setOnlyAccessesInaccessibleMemory();
  }
}

}  // namespace ferry::compiler
