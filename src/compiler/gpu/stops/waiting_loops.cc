#include "compiler/gpu/stops/waiting_loops.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/gpu/stops/device_calls.hpp"
#include "format/waiting.hpp"

namespace ferry::compiler {
namespace {

using Watched = llvm::MapVector<llvm::Instruction*, const llvm::Loop*>;
using Polls = llvm::SetVector<llvm::Instruction*>;

llvm::Value* address_of(llvm::Instruction& poll) { return poll.getOperand(0); }

/// A read that sees other threads' writes, and that leaves the same there each time.
bool is_poll(llvm::Instruction& instruction) {
  if (!instruction.isAtomic() && !instruction.isVolatile()) return false;
  const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction);
  const auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction);
  const bool repeats =
      update != nullptr
          ? llvm::is_contained({llvm::AtomicRMWInst::Xchg, llvm::AtomicRMWInst::Or}, update->getOperation())
      : exchange != nullptr ? llvm::isa<llvm::Constant>(exchange->getCompareOperand())
                            : llvm::isa<llvm::LoadInst>(instruction);
  if (!repeats || llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(address_of(instruction))))
    return false;
  if (address_of(instruction)->getType()->getPointerAddressSpace() != 0) return false;  // a tile's board
  const llvm::Type* type =
      exchange != nullptr ? exchange->getCompareOperand()->getType() : instruction.getType();
  return type->isPointerTy() ||
         (!type->isVectorTy() && !type->isAggregateType() && type->getScalarSizeInBits() <= 64);
}

/// Follows the conditions of a loop's exits back to what they are made of.
class ExitSources {
 public:
  explicit ExitSources(const llvm::Loop& loop) : loop_(loop) {}

  /// Empty if the loop can end by its own doing, as when it counts.
  Polls find_polls() {
    llvm::SmallVector<llvm::BasicBlock*> exiting;
    loop_.getExitingBlocks(exiting);
    for (llvm::BasicBlock* block : exiting) {
      const bool only_fails = llvm::all_of(llvm::successors(block), [&](const llvm::BasicBlock* next) {
        return loop_.contains(next) || llvm::isa<llvm::UnreachableInst>(next->getTerminator());
      });
      if (!only_fails && !follow(block->getTerminator()->getOperand(0), 0)) return {};
    }
    return polls_;
  }

 private:
  static constexpr unsigned deepest = 32;

  bool may_store() const {
    return llvm::any_of(loop_.blocks(), [](const llvm::BasicBlock* block) {
      return llvm::any_of(*block, [](const llvm::Instruction& other) {
        return other.mayWriteToMemory() && !other.isAtomic() && !other.isVolatile() &&
               !other.isLifetimeStartOrEnd();
      });
    });
  }

  /// A loop that probes a table reads another place in each turn.
  bool is_steady(const llvm::Value* address, unsigned depth) const {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(address);
    if (instruction == nullptr || !loop_.contains(instruction)) return true;
    return depth < deepest && !llvm::isa<llvm::PHINode>(instruction) && !instruction->mayWriteToMemory() &&
           llvm::all_of(
               instruction->operands(),
               [&](const llvm::Value* operand) { return is_steady(operand, depth + 4); });
  }

  bool follow(llvm::Value* value, unsigned depth) {
    auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    if (instruction == nullptr || !loop_.contains(instruction) || followed_.contains(instruction))
      return true;
    if (is_poll(*instruction)) return polls_.insert(instruction), is_steady(address_of(*instruction), depth);
    // A value that comes round to itself is never done with, and so gets this deep.
    if (depth >= deepest || instruction->mayWriteToMemory() ||
        (instruction->mayReadFromMemory() && may_store()))
      return false;
    if (!llvm::all_of(instruction->operands(),
                      [&](llvm::Value* operand) { return follow(operand, depth + 1); }))
      return false;
    followed_.insert(instruction);
    return true;
  }

  const llvm::Loop& loop_;
  Polls polls_;
  llvm::SmallPtrSet<llvm::Instruction*, 16> followed_;
};

llvm::Value* as_word(llvm::IRBuilder<>& builder, llvm::Value* value) {
  if (value->getType()->isPointerTy()) return builder.CreatePtrToInt(value, builder.getInt64Ty());
  return builder.CreateZExt(
      builder.CreateBitCast(value, builder.getIntNTy(value->getType()->getScalarSizeInBits())),
      builder.getInt64Ty());
}

/// What the instruction does, if it takes a spin lock of the program's own.
std::optional<abi::LockRecord> as_spin_lock(const llvm::Instruction& poll) {
  if (llvm::isa<llvm::LoadInst>(poll)) return std::nullopt;
  const auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&poll);
  const auto* held = llvm::dyn_cast<llvm::ConstantInt>(poll.getOperand(exchange != nullptr ? 2 : 1));
  if (held == nullptr || abi::is_library_lock_value(held->getZExtValue())) return std::nullopt;
  const auto* expected =
      exchange != nullptr ? llvm::dyn_cast<llvm::ConstantInt>(exchange->getCompareOperand()) : nullptr;
  return abi::LockRecord{0, abi::LockRecord::spin, held->getBitWidth() / 8,
                         expected != nullptr ? expected->getZExtValue() : held->isZero(),
                         held->getZExtValue()};
}

/// A loop may only read a lock until it looks free, and take it after that.
abi::AwaitedLock awaited_lock(const llvm::Instruction& poll, const Watched& watched) {
  for (const auto& [other, loop] : watched) {
    const std::optional<abi::LockRecord> lock = as_spin_lock(*other);
    if (lock && other->getOperand(0) == poll.getOperand(0) && lock->free <= UINT16_MAX &&
        lock->held <= UINT32_MAX)
      return {static_cast<std::uint16_t>(lock->size), static_cast<std::uint16_t>(lock->free),
              static_cast<std::uint32_t>(lock->held)};
  }
  return {};
}

void watch(Job& job, llvm::Instruction& poll, const llvm::Loop& loop, abi::AwaitedLock awaited) {
  llvm::IRBuilder<> builder(&*poll.getFunction()->getEntryBlock().getFirstInsertionPt());
  llvm::Type* type = llvm::ArrayType::get(builder.getInt64Ty(), 4);
  llvm::Value* wait = builder.CreateAlloca(type);
  for (llvm::BasicBlock* before : llvm::predecessors(loop.getHeader())) {
    if (loop.contains(before)) continue;
    builder.SetInsertPoint(before->getTerminator());
    builder.CreateStore(llvm::Constant::getNullValue(type), wait);
  }
  builder.SetInsertPoint(poll.getNextNode());
  llvm::Value* address = as_word(builder, address_of(poll));
  llvm::Value* found =
      as_word(builder, poll.getType()->isStructTy() ? builder.CreateExtractValue(&poll, 0) : &poll);
  call_device(
      builder, "wait", builder.getVoidTy(),
      {wait, address, found, site_of(job, poll), builder.getInt64(std::bit_cast<std::uint64_t>(awaited))});
  if (const std::optional<abi::LockRecord> lock = as_spin_lock(poll)) {
    call_device(builder, "note_spin_lock", builder.getVoidTy(),
                {address, builder.getInt32(lock->size), found, builder.getInt64(lock->free),
                 builder.getInt64(lock->held)});
  }
}

}  // namespace

void watch_waiting_loops(Job& job) {
  for (llvm::Function& function : job.module) {
    if (function.isDeclaration() || llvm::none_of(llvm::instructions(function), is_poll)) continue;
    const llvm::LoopInfo loops{llvm::DominatorTree(function)};
    Watched innermost;
    for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
      for (llvm::Instruction* poll : ExitSources(*loop).find_polls()) innermost[poll] = loop;
    }
    for (const auto& [poll, loop] : innermost) watch(job, *poll, *loop, awaited_lock(*poll, innermost));
  }
}

}  // namespace ferry::compiler
