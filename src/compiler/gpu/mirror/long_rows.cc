#include "compiler/gpu/mirror/long_rows.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

#include "compiler/item/formula.hpp"

namespace ferry::compiler {
namespace {

constexpr const char* mark_name = "ferry.long_row";
constexpr unsigned most_instructions = 40;
constexpr std::uint64_t aligned_steps = 4;
constexpr std::uint64_t steps_together = 8;

/// A loop of one block, and the values with which it is entered.
class RowLoop {
 public:
  RowLoop(llvm::Loop& loop, llvm::PHINode& index)
      : body_(*loop.getHeader()), index_(index), builder_(loop.getLoopPreheader()->getTerminator()) {}

  /// Runs all but the last few of the turns before the loop itself, which is left at least one.
  void run_ahead(llvm::Value* repeats) {
    llvm::Value* unaligned = builder_.CreateAnd(
        builder_.CreateNeg(builder_.CreateZExt(entering(index_), repeats->getType())), aligned_steps - 1);
    llvm::Value* first = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, unaligned, repeats);
    llvm::Value* groups =
        builder_.CreateUDiv(builder_.CreateSub(repeats, first), builder_.getInt64(steps_together));
    add_loop(first, 1);
    add_loop(groups, steps_together);
  }

 private:
  llvm::Value* entering(llvm::PHINode& phi) {
    return phi.getIncomingValueForBlock(builder_.GetInsertBlock());
  }

  bool is_wide_index(const llvm::Instruction& instruction) const {
    return (llvm::isa<llvm::SExtInst>(instruction) ||
            (llvm::isa<llvm::ZExtInst>(instruction) && instruction.hasNonNeg())) &&
           instruction.getOperand(0) == &index_ && instruction.getType()->isIntegerTy(64);
  }

  /// Returns the values with which the turn after it starts.
  std::vector<llvm::Value*> copy_turn(llvm::IRBuilder<>& builder, llvm::ArrayRef<llvm::Value*> starting,
                                      llvm::Value* wide_index) {
    llvm::ValueToValueMapTy copies;
    for (const auto [phi, value] : llvm::zip(body_.phis(), starting)) copies[&phi] = value;
    for (llvm::Instruction& original : llvm::make_range(body_.getFirstNonPHIIt(), std::prev(body_.end()))) {
      if (is_wide_index(original)) {
        copies[&original] = wide_index;
        continue;
      }
      llvm::Instruction* copy = original.clone();
      copy->insertInto(builder.GetInsertBlock(), builder.GetInsertPoint());
      llvm::RemapInstruction(copy, copies, llvm::RF_NoModuleLevelChanges | llvm::RF_IgnoreMissingLocals);
      copies[&original] = copy;
    }
    std::vector<llvm::Value*> next;
    for (llvm::PHINode& phi : body_.phis()) {
      llvm::Value* original = phi.getIncomingValueForBlock(&body_);
      next.push_back(copies.count(original) != 0 ? +copies[original] : original);
    }
    return next;
  }

  void add_loop(llvm::Value* count, std::uint64_t turns) {
    llvm::BasicBlock* before = builder_.GetInsertBlock();
    llvm::BasicBlock* after = before->splitBasicBlock(builder_.GetInsertPoint());
    llvm::IRBuilder<> inside(llvm::BasicBlock::Create(body_.getContext(), "", body_.getParent(), after));
    llvm::BasicBlock* block = inside.GetInsertBlock();
    before->getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(before);
    llvm::Value* start = builder_.CreateSExt(index_.getIncomingValueForBlock(after), count->getType());
    if (turns != 1)
      start = builder_.CreateAnd(start, -aligned_steps);  // it changes nothing, but shows the alignment
    builder_.CreateCondBr(builder_.CreateIsNull(count), after, block);

    llvm::PHINode* done = inside.CreatePHI(count->getType(), 2);
    std::vector<llvm::Value*> values;
    for (llvm::PHINode& phi : body_.phis()) {
      llvm::PHINode* own = inside.CreatePHI(phi.getType(), 2);
      own->addIncoming(phi.getIncomingValueForBlock(after), before);
      values.push_back(own);
    }
    const std::vector<llvm::Value*> phis = values;
    llvm::Value* first = inside.CreateAdd(start, inside.CreateMul(done, inside.getInt64(turns)));
    const auto place = std::distance(body_.begin(), index_.getIterator());
    for (std::uint64_t turn = 0; turn < turns; ++turn) {
      llvm::Value* wide_index = inside.CreateAdd(first, inside.getInt64(turn));
      values[place] = inside.CreateTrunc(wide_index, index_.getType());
      values = copy_turn(inside, values, wide_index);
    }
    llvm::Value* more = inside.CreateAdd(done, inside.getInt64(1));
    done->addIncoming(inside.getInt64(0), before);
    done->addIncoming(more, block);
    llvm::Instruction* latch = inside.CreateCondBr(inside.CreateICmpEQ(more, count), after, block);
    latch->setMetadata(llvm::LLVMContext::MD_loop,
                       body_.getTerminator()->getMetadata(llvm::LLVMContext::MD_loop));

    builder_.SetInsertPoint(after->getTerminator());
    for (const auto [phi, own, last] : llvm::zip(body_.phis(), phis, values)) {
      llvm::cast<llvm::PHINode>(own)->addIncoming(last, block);
      llvm::PHINode* joined = builder_.CreatePHI(phi.getType(), 2);
      joined->addIncoming(entering(phi), before);
      joined->addIncoming(last, block);
      phi.setIncomingValueForBlock(after, joined);
    }
  }

  llvm::BasicBlock& body_;
  llvm::PHINode& index_;
  llvm::IRBuilder<> builder_;  // at the end of the block before the loop
};

bool reads_long_row(const llvm::Loop& loop) {
  const llvm::BasicBlock& block = *loop.getHeader();
  return loop.getNumBlocks() == 1 && loop.getLoopPreheader() != nullptr &&
         block.size() <= most_instructions &&
         llvm::none_of(block, std::mem_fn(&llvm::Instruction::mayHaveSideEffects)) &&
         llvm::any_of(block, [](const llvm::Instruction& one) { return one.hasMetadata(mark_name); });
}

llvm::PHINode* find_index(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  for (llvm::PHINode& phi : loop.getHeader()->phis()) {
    const auto* steps = phi.getType()->isIntegerTy(32) || phi.getType()->isIntegerTy(64)
                            ? llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution.getSCEV(&phi))
                            : nullptr;
    if (steps != nullptr && steps->getStepRecurrence(evolution)->isOne() &&
        !llvm::isa<llvm::SCEVConstant>(steps->getStart()) &&
        (steps->hasNoSignedWrap() || phi.getType()->isIntegerTy(64)))
      return &phi;
  }
  return nullptr;
}

}  // namespace

void mark_long_row(llvm::LoadInst& load) {
  load.setMetadata(mark_name, llvm::MDNode::get(load.getContext(), {}));
}

void unroll_long_rows(Job& job) {
  if (job.kernel.premises.index_arrays.empty()) return;
  LoopAnalyses analyses(*job.item);
  llvm::ScalarEvolution& evolution = analyses.evolution;
  std::vector<std::tuple<llvm::Loop*, llvm::PHINode*, llvm::Value*>> found;
  for (llvm::Loop* loop : analyses.loops.getLoopsInPreorder()) {
    llvm::PHINode* index = reads_long_row(*loop) ? find_index(*loop, evolution) : nullptr;
    const llvm::SCEV* repeats =
        index != nullptr ? evolution.getBackedgeTakenCount(loop) : evolution.getCouldNotCompute();
    if (llvm::isa<llvm::SCEVCouldNotCompute>(repeats) || evolution.getTypeSizeInBits(repeats->getType()) > 64)
      continue;
    llvm::SCEVExpander expander(evolution, "row", false);
    llvm::Instruction* place = loop->getLoopPreheader()->getTerminator();
    if (!expander.isSafeToExpandAt(repeats, place)) continue;
    found.emplace_back(loop, index,
                       expander.expandCodeFor(evolution.getNoopOrZeroExtend(
                                                  repeats, llvm::Type::getInt64Ty(index->getContext())),
                                              nullptr, place));
  }
  for (const auto [loop, index, repeats] : found) {
    llvm::addStringMetadataToLoop(loop, "llvm.loop.unroll.count", 1);
    RowLoop(*loop, *index).run_ahead(repeats);
  }
}

}  // namespace ferry::compiler
