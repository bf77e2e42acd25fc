// The nest becomes this, in which each thread still does what it did, in the same order:
//
//   do {
//     if (its place is in the outer code) run that, up to an inner loop or the nest's end
//     for each inner loop
//       do { if (its place is this loop) one turn } while (enough threads' place is this loop)
//   } while (any thread is not at the end)
#include "compiler/gpu/tune/refills.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/gpu/stops/device_calls.hpp"
#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {
namespace {

constexpr const char* vote_name = "ferry_device_count_threads";
constexpr unsigned busy_eighths = 5;  // of the unfinished threads, for an inner loop to go on

struct Nest {
  llvm::Loop* outer;
  std::vector<llvm::Loop*> inner;
};

/// Every value that passes from one block to another then does so through a variable.
void demote_values(llvm::Function& function) {
  for (llvm::PHINode* phi : instructions_of<llvm::PHINode>(function)) llvm::DemotePHIToStack(phi);
  for (llvm::Instruction* value : instructions_of<llvm::Instruction>(function)) {
    const auto* local = llvm::dyn_cast<llvm::AllocaInst>(value);
    if ((local == nullptr || !local->isStaticAlloca()) && value->isUsedOutsideOfBlock(value->getParent()))
      llvm::DemoteRegToStack(*value);
  }
}

class Refiller {
 public:
  Refiller(llvm::Function& function, Nest nest) : function_(function), nest_(std::move(nest)) {}

  void run() {
    std::vector<std::pair<llvm::BasicBlock*, llvm::BasicBlock*>> turns;  // where each starts and ends
    llvm::BasicBlock* head = add_block();
    llvm::BasicBlock* gathered = add_block();
    llvm::BasicBlock* after = add_block();
    llvm::IRBuilder<> builder(head);
    resume_ = builder.CreateSwitch(read_place(builder), gathered);
    builder.SetInsertPoint(after);
    llvm::BasicBlock* nowhere = add_block();
    llvm::IRBuilder<>(nowhere).CreateUnreachable();
    leave_ = builder.CreateSwitch(read_place(builder), nowhere);
    for (llvm::Loop* loop : nest_.inner) turns.emplace_back(loop->getHeader(), add_block());

    llvm::BasicBlock* start = add_block();
    for (llvm::BasicBlock* before : llvm::to_vector(llvm::predecessors(nest_.outer->getHeader()))) {
      if (!nest_.outer->contains(before))
        before->getTerminator()->replaceSuccessorWith(nest_.outer->getHeader(), start);
    }
    for (llvm::BasicBlock* block : nest_.outer->blocks()) {
      const auto own =
          llvm::find_if(nest_.inner, [&](const llvm::Loop* loop) { return loop->contains(block); });
      cut_edges(*block, own != nest_.inner.end() ? *own : nullptr,
                own != nest_.inner.end() ? turns[own - nest_.inner.begin()].second : gathered);
    }
    builder.SetInsertPoint(start);
    builder.CreateStore(place_of(nest_.outer->getHeader()), place_);
    threads_ = ask_warp(builder, "threads_here", {});
    builder.CreateBr(head);

    builder.SetInsertPoint(gathered);
    llvm::Value* unfinished = count(builder, builder.CreateIsNotNeg(read_place(builder)));
    for (const auto [header, end] : turns) add_turns(builder, header, end, unfinished);
    builder.CreateCondBr(builder.CreateIsNull(unfinished), after, head);
  }

 private:
  llvm::BasicBlock* add_block() { return llvm::BasicBlock::Create(function_.getContext(), "", &function_); }
  llvm::Value* read_place(llvm::IRBuilder<>& builder) {
    return builder.CreateLoad(builder.getInt32Ty(), place_);
  }
  llvm::Value* count(llvm::IRBuilder<>& builder, llvm::Value* condition) {
    return ask_warp(builder, "count_threads", {threads_, condition});
  }

  bool starts_inner(const llvm::BasicBlock* block) const {
    return llvm::any_of(nest_.inner, [&](const llvm::Loop* loop) { return loop->getHeader() == block; });
  }

  /// The number of a block at which a thread may wait. It is negative beyond the nest.
  llvm::ConstantInt* place_of(llvm::BasicBlock* block) {
    llvm::ConstantInt*& place = places_[block];
    if (place != nullptr) return place;
    const bool is_beyond = !nest_.outer->contains(block);
    const auto number = static_cast<std::int64_t>(places_.size());
    place = llvm::ConstantInt::getSigned(llvm::Type::getInt32Ty(function_.getContext()),
                                         is_beyond ? -number : number);
    if (!starts_inner(block)) (is_beyond ? leave_ : resume_)->addCase(place, block);
    return place;
  }

  void cut_edges(llvm::BasicBlock& block, const llvm::Loop* inner, llvm::BasicBlock* wait) {
    for (llvm::BasicBlock* next :
         llvm::SmallSetVector<llvm::BasicBlock*, 4>(llvm::from_range, llvm::successors(&block))) {
      const bool stops = llvm::isa<llvm::UnreachableInst>(next->getTerminator());
      if (stops || (!starts_inner(next) && (inner != nullptr ? inner : nest_.outer)->contains(next)))
        continue;
      llvm::IRBuilder<> builder(add_block());
      builder.CreateStore(place_of(next), place_);
      builder.CreateBr(wait);
      block.getTerminator()->replaceSuccessorWith(next, builder.GetInsertBlock());
    }
  }

  void add_turns(llvm::IRBuilder<>& builder, llvm::BasicBlock* header, llvm::BasicBlock* end,
                 llvm::Value* unfinished) {
    const auto is_inside = [&] { return builder.CreateICmpEQ(read_place(builder), place_of(header)); };
    llvm::Value* few = builder.CreateLShr(builder.CreateMul(unfinished, builder.getInt32(busy_eighths)), 3);
    llvm::BasicBlock* turn = add_block();
    llvm::BasicBlock* next = add_block();
    builder.CreateBr(turn);
    builder.SetInsertPoint(turn);
    builder.CreateCondBr(is_inside(), header, end);
    builder.SetInsertPoint(end);
    builder.CreateCondBr(builder.CreateICmpUGT(count(builder, is_inside()), few), turn, next);
    builder.SetInsertPoint(next);
  }

  llvm::Function& function_;
  const Nest nest_;
  llvm::AllocaInst* place_ = add_local(function_, llvm::Type::getInt32Ty(function_.getContext()));
  llvm::MapVector<llvm::BasicBlock*, llvm::ConstantInt*> places_;
  llvm::SwitchInst* resume_ = nullptr;
  llvm::SwitchInst* leave_ = nullptr;
  llvm::Value* threads_ = nullptr;
};

/// Any other loop in the nest would now run for a few threads at a time, and might be the greater cost.
bool has_only_these(const Nest& nest) {
  return llvm::all_of(nest.outer->getLoopsInPreorder(), [&](const llvm::Loop* loop) {
    return llvm::any_of(
        nest.inner, [&](const llvm::Loop* inner) { return loop->contains(inner) || inner->contains(loop); });
  });
}

void refill_in(llvm::Function& function, llvm::ArrayRef<llvm::CallBase*> votes) {
  const llvm::LoopInfo loops((llvm::DominatorTree(function)));
  llvm::SmallSetVector<llvm::Loop*, 4> voting;
  for (const llvm::CallBase* vote : votes) {
    if (llvm::Loop* loop = loops.getLoopFor(vote->getParent())) voting.insert(loop);
  }
  llvm::MapVector<llvm::Loop*, std::vector<llvm::Loop*>> nests;
  for (llvm::Loop* loop : voting) {
    const auto is_within = [&](const llvm::Loop* other) { return other != loop && loop->contains(other); };
    if (!loop->isOutermost() && llvm::none_of(voting, is_within))
      nests[loop->getOutermostLoop()].push_back(loop);
  }
  nests.remove_if([](const auto& nest) { return !has_only_these({nest.first, nest.second}); });
  if (nests.empty()) return;
  for (llvm::CallBase* vote : votes) {
    if (nests.contains(loops.getLoopFor(vote->getParent())
                           ? loops.getLoopFor(vote->getParent())->getOutermostLoop()
                           : nullptr))
      replace(*vote, llvm::IRBuilder<>(vote).CreateZExt(vote->getArgOperand(1), vote->getType()));
  }
  demote_values(function);
  for (const auto& [outer, inner] : nests) Refiller(function, {outer, inner}).run();
}

}  // namespace

void refill_warps(llvm::Module& module) {
  llvm::Function* vote = module.getFunction(vote_name);
  if (vote == nullptr || getenv("NOREFILL")) return;
  llvm::MapVector<llvm::Function*, std::vector<llvm::CallBase*>> by_function;
  for (llvm::CallBase* call : calls_of(*vote)) by_function[call->getFunction()].push_back(call);
  for (const auto& [function, votes] : by_function) refill_in(*function, votes);
}

}  // namespace ferry::compiler
