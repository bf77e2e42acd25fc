#include "compiler/openmp/regions.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/openmp/loop/libomp.hpp"
#include "compiler/openmp/loop/prepare.hpp"
#include "compiler/unit/embed.hpp"

namespace ferry::compiler::openmp {
namespace {

using llvm::Instruction;
using llvm::Value;

bool is_teams(const llvm::Function& region) {
  return llvm::any_of(region.users(),
                      [](const llvm::User* user) { return construct_of(user) == "fork_teams"; });
}

/// Any other store to shared memory is the same in each thread, or else a race.
bool keeps_private_address(const llvm::StoreInst& store) {
  return store.getValueOperand()->getType()->isPointerTy() &&
         llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(store.getValueOperand()));
}

bool is_same_for_any_team(const Instruction& instruction) {
  if (instruction.isAtomic() || instruction.isVolatile()) return false;
  if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction))
    return !keeps_private_address(*store);
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (call == nullptr) return true;
  if (llvm::isa<llvm::IntrinsicInst>(call))
    return call->getIntrinsicID() != llvm::Intrinsic::threadlocal_address;
  const llvm::StringRef name = construct_of(call);
  return name.starts_with("for_static_") || name.starts_with("dispatch_") || name.starts_with("end_reduce") ||
         llvm::is_contained({"barrier", "global_thread_num", "push_num_threads", "push_proc_bind",
                             "serialized_parallel", "end_serialized_parallel"},
                            name);
}

llvm::AllocaInst* make_room(llvm::Function& function, unsigned bytes) {
  llvm::IRBuilder<> builder(&function.getEntryBlock(), function.getEntryBlock().begin());
  llvm::AllocaInst* room = builder.CreateAlloca(llvm::ArrayType::get(builder.getInt8Ty(), bytes));
  room->setAlignment(llvm::Align(abi::openmp::team_alignment));
  return room;
}

/// The region, with the team's meeting place as one more parameter.
llvm::Function* wrap_for_team(llvm::Function& region, llvm::Constant* unit) {
  llvm::IRBuilder<> builder(region.getContext());
  llvm::SmallVector<llvm::Type*> types(region.getFunctionType()->params());
  types.push_back(builder.getPtrTy());
  auto* wrapper =
      llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), types, false),
                             llvm::GlobalValue::InternalLinkage, "ferry.team", region.getParent());
  wrapper->setUWTableKind(region.getUWTableKind());
  builder.SetInsertPoint(llvm::BasicBlock::Create(region.getContext(), "", wrapper));
  Value* member = make_room(*wrapper, abi::openmp::member_bytes);
  llvm::SmallVector<Value*> arguments(llvm::make_pointer_range(wrapper->args()));
  call_runtime(builder, "ferry_openmp_join", builder.getVoidTy(), {unit, member, arguments.pop_back_val()});
  builder.CreateCall(&region, arguments);
  call_runtime(builder, "ferry_openmp_leave", builder.getVoidTy(), {member});
  builder.CreateRetVoid();
  return wrapper;
}

}  // namespace

std::vector<const Worksharing*> loops_of_plain_region(llvm::Function& region, const LoopsByFunction& loops) {
  const auto own = loops.find(&region);
  if (own == loops.end()) return {};
  std::vector<const Worksharing*> found(llvm::pointer_iterator(own->second.begin()),
                                        llvm::pointer_iterator(own->second.end()));
  if (llvm::any_of(found, [](const Worksharing* loop) { return !loop->obstacle.empty(); })) return {};
  const llvm::DominatorTree dominators(region);
  llvm::SmallPtrSet<const Instruction*, 8> of_reductions;
  std::vector<llvm::BasicBlock*> combining;
  for (llvm::CallBase* reduce : find_constructs(region, "reduce")) {
    if (!is_loops_own(*reduce) && !is_teams(region)) return {};  // it may count the threads
    of_reductions.insert(reduce);
    of_reductions.insert_range(entries_of(*reduce));
    if (auto* choice = llvm::dyn_cast<llvm::SwitchInst>(reduce->getParent()->getTerminator())) {
      for (const auto& way : choice->cases()) {
        if (way.getCaseSuccessor()->getSinglePredecessor() != nullptr)
          combining.push_back(way.getCaseSuccessor());
      }
    }
  }
  for (llvm::BasicBlock& block : region) {
    if (llvm::isa<llvm::UnreachableInst>(block.getTerminator()) && block.isEHPad()) continue;
    if (llvm::any_of(own->second, [&](const Worksharing& loop) { return loop.body.contains(&block); }) ||
        llvm::any_of(combining, [&](llvm::BasicBlock* way) { return dominators.dominates(way, &block); }))
      continue;
    for (Instruction& instruction : block) {
      if (of_reductions.contains(&instruction) || is_same_for_any_team(instruction)) continue;
      // What remains may only be the second half of `distribute parallel for`.
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call == nullptr || !is_teams(region) || !own->second.empty()) return {};
      llvm::Function* inner =
          forked_region(call) != nullptr ? forked_region(call) : call->getCalledFunction();
      const std::vector<const Worksharing*> inner_loops = inner != nullptr && is_outlined(*inner)
                                                              ? loops_of_plain_region(*inner, loops)
                                                              : std::vector<const Worksharing*>();
      if (inner_loops.empty()) return {};
      llvm::append_range(found, inner_loops);
    }
  }
  return found;
}

std::vector<Fork> find_forks(llvm::Function& function) {
  std::vector<Fork> forks;
  for (llvm::CallBase* call : find_constructs(function, "fork")) {
    if (forked_region(call) != nullptr) forks.push_back({call});
  }
  if (forks.empty()) return forks;
  const llvm::DominatorTree dominators(function);
  for (llvm::CallBase* push : find_constructs(function, "push_num_t")) {
    // It is for the first fork that follows it.
    Fork* first = nullptr;
    for (Fork& fork : forks) {
      if (first == nullptr && dominators.dominates(push, fork.call)) first = &fork;
    }
    if (first != nullptr) first->count = push;
  }
  return forks;
}

void rewrite_fork(const Fork& fork, llvm::Constant* unit, std::vector<llvm::Constant*> plain_loops) {
  llvm::CallBase& call = *fork.call;
  llvm::Function& caller = *call.getFunction();
  llvm::Function& region = *forked_region(&call);
  llvm::IRBuilder<> builder(&call);
  const bool has_usual_clause =
      fork.count == nullptr ||
      llvm::is_contained({"push_num_threads", "push_num_teams"}, construct_of(fork.count));
  if (!has_usual_clause) plain_loops.clear();
  plain_loops.push_back(llvm::ConstantPointerNull::get(builder.getPtrTy()));
  Value* loops = define_constant(
      *call.getModule(),
      llvm::ConstantArray::get(llvm::ArrayType::get(builder.getPtrTy(), plain_loops.size()), plain_loops),
      "ferry.loops");
  Value* member = make_room(caller, abi::openmp::member_bytes);
  Value* threads = fork.count != nullptr ? fork.count->getArgOperand(2) : builder.getInt32(0);
  const bool makes_teams = construct_of(&call) == "fork_teams";
  // More teams than one say nothing of how many threads to use.
  if (makes_teams)
    threads = builder.CreateZExt(builder.CreateICmpEQ(threads, builder.getInt32(1)), threads->getType());
  const bool is_unannounced = !makes_teams && caller.getName().count(".omp_outlined") == 0 &&
                              find_constructs(caller, "push_").empty();
  if (is_unannounced) threads = builder.getInt32(abi::openmp::unannounced);
  llvm::CallInst* goes_alone =
      call_runtime(builder, "ferry_openmp_go_alone", builder.getInt1Ty(), {unit, member, loops, threads});
  goes_alone->addRetAttr(llvm::Attribute::ZExt);
  Instruction *alone = nullptr, *with_team = nullptr;
  llvm::SplitBlockAndInsertIfThenElse(goes_alone, call.getIterator(), &alone, &with_team);

  builder.SetInsertPoint(alone);
  Value* numbers = make_room(caller, 2 * sizeof(int));
  Value* in_team = builder.CreateConstInBoundsGEP1_32(builder.getInt32Ty(), numbers, 1);
  builder.CreateStore(
      call_runtime(builder, "__kmpc_global_thread_num", builder.getInt32Ty(), {call.getArgOperand(0)}),
      numbers);
  builder.CreateStore(builder.getInt32(is_unannounced ? abi::openmp::unannounced : 0), in_team);
  llvm::SmallVector<Value*> arguments{numbers, in_team};
  llvm::append_range(arguments, llvm::drop_begin(call.args(), first_captured));
  builder.CreateCall(&region, arguments);
  call_runtime(builder, "ferry_openmp_leave", builder.getVoidTy(), {member});

  builder.SetInsertPoint(with_team);
  if (makes_teams) {
    // libomp would keep that number for the next teams. It forgets one of threads in a region run alone.
    if (fork.count != nullptr) fork.count->moveBefore(with_team->getIterator());
    return call.moveBefore(with_team->getIterator());
  }
  Value* team = make_room(caller, abi::openmp::team_bytes);
  builder.CreateMemSet(team, builder.getInt8(0), abi::openmp::team_bytes,
                       llvm::Align(abi::openmp::team_alignment));
  arguments.assign(call.arg_begin(), call.arg_end());
  arguments.push_back(team);
  arguments[1] = builder.getInt32(arguments.size() - first_captured);
  arguments[2] = wrap_for_team(region, unit);
  builder.CreateCall(call.getFunctionType(), call.getCalledOperand(), arguments);
  call.eraseFromParent();
}

}  // namespace ferry::compiler::openmp
