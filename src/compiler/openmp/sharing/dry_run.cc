#include "compiler/openmp/sharing/dry_run.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Scalar/LoopDeletion.h>
#include <llvm/Transforms/Scalar/LoopPassManager.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/ir/source_lines.hpp"
#include "compiler/openmp/loop/libomp.hpp"
#include "compiler/openmp/loop/prepare.hpp"
#include "compiler/openmp/loop/writes.hpp"
#include "compiler/openmp/sharing/dependence.hpp"
#include "compiler/openmp/twin/body.hpp"
#include "compiler/unit/embed.hpp"

namespace ferry::compiler::openmp {
namespace {

using abi::openmp::Closure;
using abi::openmp::Deed;
using abi::openmp::Schedule;
using llvm::Instruction;
using llvm::Value;

constexpr const char* note_name = "ferry_openmp_note";

bool is_local(const Value* pointer) {
  llvm::SmallVector<const Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
  return llvm::all_of(objects, llvm::IsaPred<llvm::AllocaInst>);
}

/// Under `distribute parallel for`, the region gets its bounds as arguments. The program cannot know them.
bool is_one_teams_part(const Worksharing& loop) {
  return llvm::any_of(loop.slots.lower->users(), [](llvm::User* user) {
    auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
    return store != nullptr &&
           llvm::any_of(sources_of(store->getValueOperand(), llvm::IsaPred<llvm::CastInst>),
                        llvm::IsaPred<llvm::Argument>);
  });
}

/// A plain access of memory that is not a local.
struct Touch {
  Instruction* at;
  Value* pointer;
  Value* size;
  bool writes;
  const Value* array = nullptr;  // what holds it, or holds the pointers to its rows
};

class DryRun {
 public:
  DryRun(llvm::Function& function, llvm::FunctionAnalysisManager& analyses)
      : function_(function), number_(*function.getArg(0)), analyses_(analyses), writes_(analyses) {
    for (llvm::BasicBlock& block : function) {
      if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(block.getTerminator())) llvm::changeToCall(invoke);
    }
    llvm::removeUnreachableBlocks(function);
  }

  llvm::StoreInst* find_plain_sharing() const {
    return find_update_by_quotient(function_, number_,
                                   [&](llvm::StoreInst& store) { return is_shared(store.getOperand(1)); });
  }

  /// Under a cyclic schedule, even a fixed distance can stay within a thread's iterations.
  bool has_doubt(bool is_even) {
    const bool knows_place = !is_even || llvm::any_of(llvm::instructions(function_), [&](Instruction& step) {
      return llvm::isa<llvm::BranchInst, llvm::SwitchInst, llvm::SelectInst>(step) &&
             varies(step.getOperand(0));
    });
    touches_ = find_touches();
    for (const Touch& write : touches_) {
      if (!write.writes || !is_shared(write.pointer) || is_flag(write)) continue;
      const auto may_meet = [&](const Touch& other) {
        return is_alike(other.array, write.array) && !is_alike(other.pointer, write.pointer) &&
               (knows_place || !is_linear_in(other.pointer, number_));
      };
      if (!is_linear_in(write.pointer, number_) || llvm::any_of(touches_, may_meet))
        doubted_.push_back(write.array);
    }
    return !doubted_.empty() || llvm::any_of(llvm::instructions(function_), [&](Instruction& step) {
      return takes_ticket(step);
    }) || llvm::any_of(find_calls(), [&](llvm::CallBase* call) {
      return llvm::any_of(writes_.by(*call),
                          [&](const Write& write) { return !find_doubted_arguments(*call, write).empty(); });
    });
  }

  /// A dry run cannot judge these, since programs race on them.
  bool reads_own_flags() const {
    return llvm::any_of(touches_, [&](const Touch& write) {
      return write.writes && is_shared(write.pointer) && is_flag(write) &&
             llvm::any_of(touches_, [&](const Touch& read) {
               return !read.writes && is_alike(read.array, write.array);
             });
    });
  }

  void rewrite() {
    for (llvm::CallBase* call : find_calls()) note_writes_of(*call);
    std::vector<std::pair<Touch, Deed>> notes;
    for (const Touch& touch : touches_) {
      if (!is_shared(touch.pointer)) continue;
      if (touch.writes) {
        notes.emplace_back(touch, is_flag(touch) ? Deed::flag : Deed::write);
      } else if (llvm::any_of(doubted_, [&](const Value* array) { return is_alike(array, touch.array); })) {
        notes.emplace_back(touch, Deed::read);
      }
    }
    for (const auto& [touch, deed] : notes) note(*touch.at, deed, touch.pointer, touch.size);
    for (const Touch& touch : llvm::reverse(touches_)) {
      if (touch.writes) touch.at->eraseFromParent();
    }
    drop_effects();
    keep_what_steers();

    // What is left really runs.
    for (const Touch& touch : find_touches())
      note(*touch.at, is_shared(touch.pointer) ? Deed::use : Deed::end, touch.pointer, touch.size);
    for (llvm::CallBase* call : find_calls()) {
      call->removeFnAttr(llvm::Attribute::Memory);
      llvm::Function* callee = call->getCalledFunction();
      note(*call, callee != nullptr ? Deed::call : Deed::end, nullptr, nullptr,
           callee != nullptr ? callee->getName() : "");
    }
    llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> ways_back;
    llvm::FindFunctionBackedges(function_, ways_back);
    for (const auto& way : ways_back)
      note(*const_cast<llvm::BasicBlock*>(way.second)->getFirstNonPHIIt(), Deed::turn);
  }

 private:
  bool varies(Value* value) const {
    return llvm::any_of(sources_of(value), [&](const Value* source) {
      return source == &number_ || llvm::isa<llvm::PHINode, llvm::AllocaInst>(source);
    });
  }

  bool is_partial_result(const Value* pointer) const {
    const Value* table = llvm::getLoadStorePointerOperand(llvm::getUnderlyingObject(pointer, 0));
    llvm::APInt offset(64, 0);
    return table != nullptr &&
           table->stripAndAccumulateConstantOffsets(function_.getDataLayout(), offset, true) ==
               function_.getArg(1) &&
           offset == offsetof(Closure, partials.table);
  }
  bool is_shared(const Value* pointer) const { return !is_local(pointer) && !is_partial_result(pointer); }

  /// As in `changed = 1`, or a search's `level[neighbour] = depth`. Programs race on such stores by design.
  bool is_flag(const Touch& write) const {
    if (!llvm::isa<llvm::StoreInst>(write.at) || varies(write.at->getOperand(0)) ||
        llvm::any_of(touches_, [&](const Touch& read) {
          return !read.writes && is_alike(read.array, write.array) &&
                 llvm::is_contained(sources_of(write.at->getOperand(0)), read.at);
        }))
      return false;
    const auto is_arithmetic_step = [](const Instruction& step) { return !llvm::isa<llvm::LoadInst>(step); };
    return !llvm::is_contained(sources_of(write.pointer, is_arithmetic_step), &number_);
  }

  /// As in `atomic capture` of `next[i / share]++`, where the schedule decides what each iteration gets.
  bool takes_ticket(Instruction& step) const {
    return llvm::isa<llvm::AtomicRMWInst>(step) && !step.use_empty() && varies(step.getOperand(0)) &&
           !is_data(step.getOperand(0)) && !is_linear_in(step.getOperand(0), number_);
  }

  const Value* array_of(Value* pointer) const {
    llvm::SmallVector<const Value*> objects;
    llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
    Value* object = objects.empty() ? pointer : const_cast<Value*>(objects[0]);
    for (int depth = 0; depth < 8 && llvm::isa<llvm::LoadInst>(object) && varies(object); ++depth)
      object = llvm::getUnderlyingObject(llvm::getLoadStorePointerOperand(object), 0);
    return object;
  }

  /// A copy's read comes before its write.
  std::vector<Touch> find_touches() const {
    std::vector<Touch> touches;
    for (Instruction& step : llvm::instructions(function_)) {
      const auto add = [&](Value* pointer, Value* size, bool writes) {
        if (!is_local(pointer)) touches.push_back({&step, pointer, size, writes, array_of(pointer)});
      };
      if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&step))
        add(copy->getRawSource(), copy->getLength(), false);
      if (auto* fill = llvm::dyn_cast<llvm::MemIntrinsic>(&step))
        add(fill->getRawDest(), fill->getLength(), true);
      Value* pointer = llvm::getLoadStorePointerOperand(&step);
      if (pointer == nullptr || step.isAtomic() || step.hasMetadata(llvm::LLVMContext::MD_invariant_load))
        continue;
      const std::uint64_t size = function_.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&step));
      add(pointer, llvm::ConstantInt::get(number_.getType(), size), llvm::isa<llvm::StoreInst>(step));
    }
    return touches;
  }

  /// Those that were not inlined, and that may do more than compute a number from numbers.
  std::vector<llvm::CallBase*> find_calls() const {
    std::vector<llvm::CallBase*> calls;
    for (Instruction& step : llvm::instructions(function_)) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(&step);
      if (call == nullptr || llvm::isa<llvm::MemIntrinsic>(call) || callee_name(call) == note_name ||
          callee_name(call).starts_with("llvm.stack"))
        continue;
      if (!is_arithmetic(*call, analyses_)) calls.push_back(call);
    }
    return calls;
  }

  /// Those that say where the call writes, unless they surely differ from one iteration to the next.
  std::vector<Value*> find_doubted_arguments(llvm::CallBase& call, const Write& write) const {
    std::vector<Value*> arguments;
    for (Value* argument : call.args()) {
      const bool is_pointer = argument->getType()->isPointerTy();
      const bool may_choose = write.object != nullptr
                                  ? is_pointer && llvm::getUnderlyingObject(argument, 0) == write.object
                                  : argument->getType()->isIntOrPtrTy() && !is_data(argument);
      if (!may_choose || (is_pointer && !is_shared(argument)) || !varies(argument)) continue;
      if (is_linear_in(argument, number_)) return {};
      arguments.push_back(argument);
    }
    return arguments;
  }

  bool is_data(Value* value) const {
    return llvm::any_of(sources_of(value), [&](Value* source) {
      return llvm::isa<llvm::LoadInst, llvm::CallBase>(source) && varies(source);
    });
  }

  /// The arguments stand for the address, which the dry run cannot see. It ends at a call that may write.
  void note_writes_of(llvm::CallBase& call) {
    if (call.doesNotReturn()) return note(call, Deed::end);
    const std::set<Write> writes = writes_.by(call);
    std::vector<std::pair<std::vector<Value*>, std::string>> shared;
    for (const Write& write : writes) {
      if (!llvm::isa_and_nonnull<llvm::AllocaInst>(write.object))
        shared.emplace_back(find_doubted_arguments(call, write), write.unless);
    }
    std::ranges::sort(shared, {},
                      [](const auto& write) { return std::pair(write.first.empty(), write.second); });
    for (const auto& [arguments, unless] : shared) {
      llvm::IRBuilder<> builder(&call);
      Value* key = builder.getInt64(0);
      for (Value* argument : arguments)
        key = builder.CreateAdd(builder.CreateMul(key, builder.getInt64(mixer)), to_word(builder, argument));
      note(call, Deed::write_within, key, builder.getInt64(arguments.empty() ? 0 : 1), unless);
    }
    if (shared.size() != writes.size()) return;
    // Then it goes, unless its result steers.
    call.setOnlyReadsMemory();
    call.setDoesNotThrow();
    call.addFnAttr(llvm::Attribute::WillReturn);
  }

  void drop_effects() {
    std::vector<Instruction*> useless, ends;
    for (Instruction& step : llvm::instructions(function_)) {
      if (llvm::isa<llvm::AssumeInst>(step) || (step.isAtomic() && step.use_empty())) {
        useless.push_back(&step);
      } else if (step.isAtomic() || step.isVolatile() || llvm::isa<llvm::UnreachableInst>(step)) {
        ends.push_back(&step);
      }
    }
    for (Instruction* step : useless) step->eraseFromParent();
    for (Instruction* step : ends) {
      if (takes_ticket(*step))
        note(*step, Deed::write, step->getOperand(0), llvm::ConstantInt::get(number_.getType(), 1));
      note(*step, Deed::end);
    }
  }

  void keep_what_steers() {
    simplify(function_, analyses_);
    analyses_.invalidate(
        function_, llvm::createFunctionToLoopPassAdaptor(llvm::LoopDeletionPass()).run(function_, analyses_));
    simplify(function_, analyses_);
  }

  static Value* to_word(llvm::IRBuilder<>& builder, Value* value) {
    if (value == nullptr) return builder.getInt64(0);
    return value->getType()->isPointerTy() ? builder.CreatePtrToInt(value, builder.getInt64Ty())
                                           : builder.CreateZExtOrTrunc(value, builder.getInt64Ty());
  }

  /// Tells the runtime of a deed, and returns if it says so.
  void note(Instruction& before, Deed deed, Value* address = nullptr, Value* size = nullptr,
            llvm::StringRef name = "") {
    llvm::IRBuilder<> builder(&before);
    llvm::Module& module = *function_.getParent();
    const auto text = [&](llvm::StringRef words) {
      return define_constant(module, llvm::ConstantDataArray::getString(module.getContext(), words),
                             "ferry.text");
    };
    llvm::Constant* none = llvm::ConstantPointerNull::get(builder.getPtrTy());
    const bool writes = deed == Deed::write || deed == Deed::write_within;
    llvm::Constant* fields = llvm::ConstantStruct::getAnon(
        {builder.getInt64(static_cast<std::uint64_t>(deed)), name.empty() ? none : text(name),
         writes ? text(source_line(before)) : none});
    const std::array<Value*, 4> arguments{function_.getArg(2), define_constant(module, fields, "ferry.note"),
                                          to_word(builder, address), to_word(builder, size)};
    Value* goes_on = call_runtime(builder, note_name, builder.getInt1Ty(), arguments);
    Instruction* end = llvm::SplitBlockAndInsertIfElse(goes_on, before.getIterator(), true);
    llvm::IRBuilder<>(end).CreateRetVoid();
    end->eraseFromParent();
  }

  static constexpr std::uint64_t mixer = 0x9e3779b97f4a7c15;

  llvm::Function& function_;
  llvm::Argument& number_;
  llvm::FunctionAnalysisManager& analyses_;
  Writes writes_;
  std::vector<Touch> touches_;
  std::vector<const Value*> doubted_;  // arrays
};

}  // namespace

llvm::Function* build_dry_run(Plan& plan, Layout& layout, llvm::FunctionAnalysisManager& analyses) {
  const Worksharing& loop = plan.loop;
  if ((loop.schedule == Schedule::any && !loop.is_chosen_at_run_time) || loop.is_among_teams) return nullptr;
  Plan one_by_one = plan;
  one_by_one.shape = abi::openmp::Shape::single;
  llvm::Function* function = build_body(one_by_one, layout);
  function->setName("ferry.dry_run");
  flatten(*function, analyses);
  DryRun dry_run(*function, analyses);
  const llvm::StoreInst* update = loop.schedule != Schedule::cyclic ? dry_run.find_plain_sharing() : nullptr;
  const bool has_doubt = dry_run.has_doubt(loop.schedule == Schedule::even);
  if (has_doubt || dry_run.reads_own_flags()) plan.traits |= abi::openmp::trait::may_share;
  std::string obstacle;
  if (update != nullptr) {
    const std::string line = source_line(*update);
    obstacle = abi::openmp::shared_by_schedule + (line.empty() ? "" : ", at " + line) +
               abi::openmp::remedy_for_sharing;
  } else if ((plan.traits & abi::openmp::trait::may_share) != 0 && loop.schedule == Schedule::cyclic &&
             !is_one_teams_part(loop)) {
    obstacle = abi::openmp::shared_by_chunk_size;
  }
  const bool is_needed = has_doubt && obstacle.empty();
  if (is_needed) dry_run.rewrite();
  analyses.clear(*function, "");
  if (is_needed) return function;
  function->eraseFromParent();
  if (obstacle.empty()) return nullptr;
  throw Obstacle{obstacle};
}

}  // namespace ferry::compiler::openmp
