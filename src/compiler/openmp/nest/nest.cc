#include "compiler/openmp/nest/nest.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/openmp/loop/libomp.hpp"
#include "compiler/openmp/loop/prepare.hpp"
#include "compiler/openmp/nest/regular_form.hpp"
#include "compiler/openmp/nest/survey.hpp"
#include "compiler/openmp/twin/body.hpp"

namespace ferry::compiler::openmp {
namespace {

using abi::openmp::inner_levels;
using llvm::Instruction;
using llvm::Value;

constexpr std::int64_t least_turns = 8;

/// Whether the instruction adds to the version, or else takes the lesser or greater of it and a number.
bool is_addition(Instruction& step, const llvm::Use& version) {
  const unsigned place = version.getOperandNo();
  const llvm::StringRef name = callee_name(&step);
  if (llvm::is_contained({Instruction::Add, Instruction::FAdd}, step.getOpcode()) ||
      (llvm::is_contained({Instruction::Sub, Instruction::FSub}, step.getOpcode()) && place == 0) ||
      (name.starts_with("llvm.fmuladd") && place == 2))
    return true;
  if (name.starts_with("llvm.maxnum") || name.starts_with("llvm.minnum") ||
      llvm::isa<llvm::MinMaxIntrinsic>(step))
    return false;
  const auto* test =
      llvm::isa<llvm::SelectInst>(step) ? llvm::dyn_cast<llvm::CmpInst>(step.getOperand(0)) : nullptr;
  if (test == nullptr || !test->hasOneUse() || test->isEquality() ||
      std::minmax({test->getOperand(0), test->getOperand(1)}) !=
          std::minmax({step.getOperand(1), step.getOperand(2)}))
    throw Unfit();
  return false;
}

class Collapser {
 public:
  Collapser(const Plan& plan, Instruction& iteration, llvm::FunctionAnalysisManager& analyses)
      : plan_(plan),
        iteration_(iteration),
        body_(*iteration.getFunction()),
        analyses_(analyses),
        affine_(iteration) {}

  /// The iteration's own loops that store to shared memory, in the order that they run.
  std::vector<llvm::Loop*> find_phases() {
    const auto stores = [&](llvm::BasicBlock* block) {
      return llvm::any_of(*block, [&](Instruction& step) {
        return llvm::isa<llvm::StoreInst>(step) && is_shared_access(step);
      });
    };
    std::vector<llvm::Loop*> phases;
    for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&body_)) {
      llvm::Loop* loop = affine_.loops.getLoopFor(block);
      if (loop != nullptr && loop->isOutermost() && loop->getHeader() == block &&
          llvm::any_of(loop->blocks(), stores))
        phases.push_back(loop);
    }
    return phases;
  }

  /// Returns the survey.
  llvm::Function* run(std::optional<unsigned> phase) {
    for (Instruction& instruction : llvm::instructions(body_)) refuse_hidden_effects(instruction);
    Recomputation recomputation = recompute_scratch_rows(affine_);
    if (phase) skip_other_phases(*phase, recomputation);
    if (affine_.stripe != nullptr) trace_reductions();
    for (Instruction& instruction : llvm::instructions(body_)) {
      llvm::Loop* loop = affine_.loops.getLoopFor(instruction.getParent());
      if (llvm::isa<llvm::StoreInst>(instruction) && is_shared_access(instruction) && !is_skipped(loop))
        (loop == affine_.stripe && !phase ? edge_stores_ : effects_).push_back(&instruction);
    }
    const auto can_choose = [&](unsigned whole) {
      return choose_levels(inner_levels, whole) || choose_levels(1, whole);
    };
    if (!can_choose(0) && !can_choose(1) && !can_choose(2)) throw Unfit();
    std::vector<Instruction*> accesses;
    for (Instruction& instruction : llvm::instructions(body_)) {
      if (is_idle(affine_.loops.getLoopFor(instruction.getParent()))) continue;
      if (is_shared_access(instruction)) accesses.push_back(&instruction);
      if (auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) refuse_unless_of_one_turn(*local);
    }
    llvm::Function* survey = build_survey(affine_, levels_, accesses, recomputation);
    rewrite();
    return survey;
  }

 private:
  void refuse_hidden_effects(Instruction& instruction) const {
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (instruction.isAtomic() || instruction.isVolatile() || instruction.isEHPad() ||
        llvm::isa<llvm::VAArgInst>(instruction) ||
        (call != nullptr && !is_arithmetic(*call, analyses_) &&
         (affine_.is_in_iteration(*call) || !llvm::isa<llvm::MemIntrinsic>(call))))
      throw Unfit();
  }

  bool is_shared_access(Instruction& instruction) const {
    const Value* pointer = llvm::getLoadStorePointerOperand(&instruction);
    if (pointer == nullptr || !affine_.is_in_iteration(instruction)) return false;
    const Value* object = llvm::getUnderlyingObject(pointer, 0);
    return !llvm::isa<llvm::AllocaInst>(object) && object != body_.getArg(1);
  }

  /// An iteration can be cut up only if it treats each reduction's variable as the clause says.
  void trace_reductions() {
    int additions = 0, extremes = 0;
    for (llvm::PHINode& variable : affine_.stripe->getHeader()->phis()) {
      if (!variable.hasMetadata(turn_mark)) (trace_reduction(variable) ? additions : extremes) += 1;
    }
    for (const Instruction& step : llvm::instructions(*combiner_of(*plan_.reduce))) {
      additions -= llvm::is_contained({Instruction::Add, Instruction::FAdd}, step.getOpcode()) ? 1 : 0;
      extremes -= llvm::isa<llvm::CmpInst>(step) ? 1 : 0;
    }
    if (additions != 0 || extremes != 0 || std::ssize(entries_of(*plan_.reduce)) != variables_) throw Unfit();
  }

  /// Returns whether it is a sum.
  bool trace_reduction(llvm::PHINode& variable) {
    ++variables_;
    std::optional<bool> is_sum;
    llvm::SetVector<Instruction*> versions;
    versions.insert(&variable);
    for (std::size_t next = 0; next < versions.size(); ++next) {
      for (llvm::Use& use : versions[next]->uses()) {
        auto* user = llvm::cast<Instruction>(use.getUser());
        if (!affine_.is_in_iteration(*user)) continue;
        if (llvm::isa<llvm::CmpInst>(user)) {
          if (!user->hasOneUse() || !llvm::isa<llvm::SelectInst>(user->user_back()) ||
              !llvm::is_contained(user->user_back()->operand_values(), use.get()))
            throw Unfit();
          continue;
        }
        if (!llvm::isa<llvm::PHINode, llvm::FPExtInst, llvm::FPTruncInst>(user)) {
          const bool adds = is_addition(*user, use);
          if (is_sum.value_or(adds) != adds || versions.contains(user)) throw Unfit();
          is_sum = adds;
          effects_.push_back(user);
        }
        versions.insert(user);
      }
    }
    const auto is_version = [&](Value* value) {
      return versions.contains(llvm::dyn_cast<Instruction>(value));
    };
    for (Instruction* version : versions) {
      if (llvm::isa<llvm::PHINode>(version) && version != &variable &&
          !llvm::all_of(version->operand_values(), is_version))
        throw Unfit();
      if (!versions_.insert(version).second) throw Unfit();
    }
    if (!is_sum || !is_version(variable.getIncomingValueForBlock(affine_.stripe->getLoopLatch())))
      throw Unfit();
    return *is_sum;
  }

  bool is_used_after(const llvm::Loop& loop, const Instruction& value) const {
    return llvm::any_of(
        value.users(), [&](const llvm::User* user) { return !loop.contains(llvm::cast<Instruction>(user)); });
  }

  /// Nothing passes from turn to turn, or out of the loop, except in memory and reductions.
  bool has_separate_turns(llvm::Loop& loop) {
    const Counted* counted = affine_.counted(&loop);
    return counted != nullptr && llvm::all_of(*loop.getHeader(), [&](Instruction& step) {
             if (llvm::isa<llvm::PHINode>(step))
               return &step == counted->index ? !is_used_after(loop, step) : versions_.contains(&step);
             if (step.mayHaveSideEffects() || versions_.contains(&step)) return false;
             if (!is_used_after(loop, step) ||
                 (!step.mayReadFromMemory() && loop.hasLoopInvariantOperands(&step)))
               return true;
             const std::optional<Polynomial> value = affine_.describe(&step);
             return value && value->factor_of(counted->turn).terms.empty();
           });
  }

  /// What the iteration reads outside its loops, each phase reads again.
  void skip_other_phases(unsigned phase, Recomputation& recomputation) {
    skipped_ = find_phases();
    if (!llvm::all_of(skipped_, [&](llvm::Loop* loop) { return has_separate_turns(*loop); })) throw Unfit();
    const llvm::Loop* kept = skipped_.at(phase);
    std::erase(skipped_, kept);
    for (Instruction& instruction : llvm::instructions(body_)) {
      if (llvm::isa<llvm::LoadInst>(instruction) && !kept->contains(&instruction))
        recomputation.moved_loads.insert(&instruction);
    }
  }

  bool is_skipped(llvm::Loop* loop) const {
    return loop != nullptr && llvm::is_contained(skipped_, loop->getOutermostLoop());
  }

  /// It belongs to another phase, or filled a row that is no longer read.
  bool is_idle(llvm::Loop* loop) {
    if (is_skipped(loop)) return true;
    return loop != affine_.stripe && loop != nullptr && loop->isInnermost() && has_separate_turns(*loop) &&
           llvm::none_of(loop->blocks(), [&](llvm::BasicBlock* block) {
             return llvm::any_of(*block, [&](Instruction& step) {
               return llvm::isa<llvm::StoreInst>(step) || versions_.contains(&step);
             });
           });
  }

  bool is_worth_parting(llvm::Loop& loop) {
    if (!has_separate_turns(loop)) return false;
    const Counted& counted = *affine_.counted(&loop);
    return counted.distance.as_constant().value_or(least_turns) >= least_turns &&
           llvm::all_of(effects_, [&](Instruction* effect) {
             if (!llvm::isa<llvm::StoreInst>(effect) || !loop.contains(effect)) return true;
             const std::optional<Polynomial> address =
                 affine_.describe(llvm::getLoadStorePointerOperand(effect));
             return address && !address->factor_of(counted.turn).terms.empty();
           });
  }

  /// Each effect must lie in just one loop of each level, or items would repeat it. Up to `whole` of the
  /// innermost loops around it are left as they are.
  bool choose_levels(unsigned count, std::size_t whole) {
    levels_.clear();
    const auto around = [&](Instruction* effect, const auto& is_wanted) {
      std::vector<llvm::Loop*> loops;
      for (llvm::Loop* loop = affine_.loops.getLoopFor(effect->getParent()); loop != affine_.stripe;
           loop = loop->getParentLoop()) {
        if (is_wanted(*loop)) loops.push_back(loop);
      }
      return loops;
    };
    for (Instruction* effect : effects_) {
      const std::vector<llvm::Loop*> loops =
          around(effect, [&](llvm::Loop& loop) { return is_worth_parting(loop); });
      if (loops.size() < count) return false;
      const std::size_t first = std::min(whole, loops.size() - count);
      for (unsigned k = 0; k < count; ++k) {
        if (levels_.try_emplace(loops[first + k], inner_levels - 1 - k).first->second != inner_levels - 1 - k)
          return false;
      }
    }
    const auto is_chosen = [&](llvm::Loop& loop) { return levels_.contains(&loop); };
    const auto is_not_repeated = [&](llvm::Loop* loop) {
      return is_idle(loop) || llvm::any_of(levels_, [&](const auto& chosen) {
               return loop->contains(chosen.first) ||
                      (chosen.second == inner_levels - 1 && chosen.first->contains(loop));
             });
    };
    return !effects_.empty() && llvm::all_of(effects_, [&](Instruction* effect) {
      return around(effect, is_chosen).size() == count;
    }) && llvm::all_of(affine_.inner_loops(), is_not_repeated);
  }

  void refuse_unless_of_one_turn(llvm::AllocaInst& local) {
    const bool is_declared_in_turn = llvm::any_of(local.users(), [&](llvm::User* user) {
      return callee_name(user).starts_with("llvm.lifetime.start") &&
             llvm::any_of(levels_, [&](const auto& chosen) {
               return chosen.second == inner_levels - 1 &&
                      chosen.first->contains(llvm::cast<Instruction>(user));
             });
    });
    std::vector<Instruction*> uses{&local};
    for (std::size_t next = 0; next < uses.size() && !is_declared_in_turn; ++next) {
      if (!llvm::isa<llvm::AllocaInst, llvm::GetElementPtrInst>(uses[next]) &&
          !uses[next]->isLifetimeStartOrEnd())
        throw Unfit();
      for (llvm::User* user : uses[next]->users()) uses.push_back(llvm::cast<Instruction>(user));
    }
  }

  /// The loop's test stays, since a loop beside it may be longer.
  void run_one_turn(llvm::Loop& loop, Value* turn) {
    const Counted& counted = *affine_.counted(&loop);
    llvm::BasicBlock *header = loop.getHeader(), *latch = loop.getLoopLatch();
    llvm::BasicBlock* exit = header->getTerminator()->getSuccessor(1);
    llvm::cast<llvm::ICmpInst>(header->getTerminator()->getOperand(0))->setPredicate(counted.test);
    llvm::BasicBlock* after = llvm::BasicBlock::Create(body_.getContext(), "", &body_, exit);
    llvm::IRBuilder<> builder(after);
    for (llvm::PHINode& variable : header->phis()) {
      if (&variable == counted.index) continue;
      llvm::PHINode* either = builder.CreatePHI(variable.getType(), 2);
      variable.replaceUsesWithIf(
          either, [&](llvm::Use& use) { return !loop.contains(llvm::cast<Instruction>(use.getUser())); });
      either->addIncoming(&variable, header);
      either->addIncoming(variable.getIncomingValueForBlock(latch), latch);
    }
    builder.CreateBr(exit);
    exit->replacePhiUsesWith(header, after);
    header->getTerminator()->setSuccessor(1, after);
    latch->getTerminator()->replaceSuccessorWith(header, after);
    latch->getTerminator()->setMetadata(llvm::LLVMContext::MD_loop, nullptr);
    header->removePredecessor(latch, true);
    if (llvm::Loop* parent = loop.getParentLoop()) parent->addBasicBlockToLoop(after, affine_.loops);

    builder.SetInsertPoint(header->getSinglePredecessor()->getTerminator());
    llvm::Type* type = counted.index->getType();
    Value* offset = builder.CreateNSWMul(builder.CreateTrunc(turn, type, "", true, true),
                                         llvm::ConstantInt::getSigned(type, counted.step));
    counted.index->setIncomingValue(0, builder.CreateNSWAdd(counted.index->getIncomingValue(0), offset));
  }

  void rewrite() {
    llvm::IRBuilder<> builder(&iteration_);
    llvm::IRBuilder<> entry(&body_.getEntryBlock(), body_.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    Value* rest = iteration_.getOperand(0);
    Value* is_first = builder.getTrue();
    std::array<Value*, inner_levels> turns{};
    for (const unsigned level : llvm::reverse(llvm::seq(inner_levels))) {
      if (!llvm::is_contained(llvm::make_second_range(levels_), level)) continue;
      Value* count = load_fixed(entry, entry.getInt64Ty(), body_.getArg(1),
                                offsetof(abi::openmp::Closure, inner) + 8 * level);
      turns[level] = builder.CreateURem(rest, count);
      rest = builder.CreateUDiv(rest, count);
      is_first = builder.CreateAnd(builder.CreateIsNull(turns[level]), is_first);
    }
    std::vector<std::pair<llvm::Loop*, Value*>> parted;
    for (llvm::Loop* loop : affine_.inner_loops()) {
      if (levels_.contains(loop) || (is_idle(loop) && !is_skipped(loop)))
        parted.emplace_back(loop, levels_.contains(loop) ? turns[levels_[loop]] : builder.getInt64(0));
    }
    for (const auto& [loop, turn] : llvm::reverse(parted)) run_one_turn(*loop, turn);
    for (llvm::Loop* loop : skipped_) loop->getHeader()->getTerminator()->setOperand(0, builder.getFalse());
    for (Instruction* store : edge_stores_)
      store->moveBefore(llvm::SplitBlockAndInsertIfThen(is_first, store, false)->getIterator());
    iteration_.replaceAllUsesWith(rest);
    iteration_.eraseFromParent();
  }

  const Plan& plan_;
  Instruction& iteration_;
  llvm::Function& body_;
  llvm::FunctionAnalysisManager& analyses_;
  Affine affine_;
  llvm::SmallPtrSet<Instruction*, 16> versions_;  // of the reductions' variables
  int variables_ = 0;
  std::vector<Instruction*> effects_;      // stores to shared memory, and updates of those variables
  std::vector<Instruction*> edge_stores_;  // outside the inner loops, and left to the first turn's item
  Levels levels_;
  std::vector<llvm::Loop*> skipped_;
};

void erase(Nest& nest, llvm::FunctionAnalysisManager& analyses) {
  analyses.clear(*nest.body, "");
  nest.body->eraseFromParent();
  if (nest.survey != nullptr) nest.survey->eraseFromParent();
  nest = {};
}

}  // namespace

Nests build_nests(const Plan& plan, Layout& layout, llvm::FunctionAnalysisManager& analyses) {
  using abi::openmp::Shape;
  if ((plan.shape != Shape::single && (plan.shape != Shape::stripes || layout.plain_partial_bytes == 0)) ||
      (plan.traits & abi::openmp::trait::is_light) != 0)
    return {};
  llvm::Module& module = *plan.loop.start->getModule();
  llvm::Type* word = llvm::Type::getInt64Ty(module.getContext());
  auto* marker = llvm::Function::Create(llvm::FunctionType::get(word, word, false),
                                        llvm::GlobalValue::ExternalLinkage, "ferry.iteration", module);
  marker->setDoesNotAccessMemory();
  marker->setDoesNotThrow();
  std::size_t phase_count = 0;
  const auto build = [&](std::optional<unsigned> phase) {
    Nest nest{build_body(plan, layout, marker)};
    try {
      make_regular(*nest.body, *marker, analyses);
      Collapser collapser(plan, *llvm::cast<Instruction>(marker->user_back()), analyses);
      phase_count = collapser.find_phases().size();
      nest.survey = collapser.run(phase);
      simplify(*nest.body, analyses);
    } catch (const Unfit&) {
      erase(nest, analyses);
    }
    return nest;
  };

  Nests nests{build(std::nullopt)};
  if (plan.shape != Shape::single || phase_count < 2 || phase_count > abi::openmp::most_phases)
    phase_count = 0;
  for (unsigned phase = 0; phase < phase_count; ++phase) {
    if (const Nest nest = build(phase); nest.body != nullptr) {
      nests.phases.push_back(nest);
      continue;
    }
    for (Nest& earlier : std::exchange(nests.phases, {})) erase(earlier, analyses);
    break;
  }
  marker->eraseFromParent();
  return nests;
}

}  // namespace ferry::compiler::openmp
