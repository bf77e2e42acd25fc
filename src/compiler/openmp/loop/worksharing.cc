#include "compiler/openmp/loop/worksharing.hpp"

#include <llvm/IR/CFG.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/openmp/loop/libomp.hpp"

namespace ferry::compiler::openmp {
namespace {

using abi::openmp::Schedule;
using Blocks = llvm::SetVector<llvm::BasicBlock*>;
namespace pattern = llvm::PatternMatch;

constexpr const char* unusual_form = "ferry does not recognise the form that Clang gave it";

// Of libomp's sched_type and ident_t.
enum : std::uint32_t {
  static_chunked = 33,
  static_even = 34,
  dynamic_chunked = 35,
  chosen_at_run_time = 37,
  static_for_simd = 45,
  run_time_for_simd = 47,
  distribute_chunked = 91,
  distribute_even = 92,
  modifiers = 3U << 29,
  sections_flag = 0x400,
};

bool is_for_sections(const llvm::CallBase& start) {
  const auto* location = llvm::cast<llvm::GlobalVariable>(start.getArgOperand(0));
  return (location->getInitializer()->getAggregateElement(1)->getUniqueInteger() & sections_flag) != 0;
}

std::uint64_t schedule_kind(const llvm::CallBase& start) {
  return llvm::cast<llvm::ConstantInt>(start.getArgOperand(2))->getZExtValue() & ~modifiers;
}

void read_schedule(Worksharing& loop) {
  const std::uint64_t kind = schedule_kind(*loop.start);
  const bool is_cyclic = kind == static_chunked || kind == static_for_simd || kind == distribute_chunked;
  if (!loop.is_dispatched()) loop.schedule = is_cyclic ? Schedule::cyclic : Schedule::even;
  // Under an `ordered` clause, a static schedule too is dispatched. Such a body calls libomp, and so stays.
  loop.is_chosen_at_run_time = kind == chosen_at_run_time || kind == run_time_for_simd;
  loop.is_among_teams = kind == distribute_chunked || kind == distribute_even;
  llvm::Value* chunk = loop.start->getArgOperand(loop.start->arg_size() - 1);
  if ((is_cyclic || kind == dynamic_chunked) && !match(chunk, pattern::m_One())) loop.chunk = chunk;
}

/// The phis that begin with the lower bound.
std::vector<llvm::PHINode*> find_indices(const Worksharing& loop) {
  std::vector<llvm::PHINode*> indices;
  for (llvm::User* load : loop.slots.lower->users()) {
    for (llvm::User* user : load->users()) {
      auto* phi = llvm::dyn_cast<llvm::PHINode>(user);
      if (phi != nullptr && phi->getNumIncomingValues() == 2) indices.push_back(phi);
    }
  }
  return indices;
}

Blocks blocks_leading_to(Blocks ends, llvm::BasicBlock* not_through) {
  for (std::size_t next = 0; next < ends.size(); ++next) {
    for (llvm::BasicBlock* block : llvm::predecessors(ends[next])) {
      if (block != not_through) ends.insert(block);
    }
  }
  return ends;
}

void find_body(Worksharing& loop) {
  Blocks resuming, latches;
  for (llvm::BasicBlock& block : *loop.header->getParent()) {
    if (llvm::isa<llvm::ResumeInst>(block.getTerminator())) resuming.insert(&block);
  }
  latches.insert(loop.latch);
  resuming = blocks_leading_to(resuming, loop.header);
  const Blocks going_on = blocks_leading_to(latches, loop.header);
  loop.body.insert(loop.first);
  for (std::size_t next = 0; next < loop.body.size(); ++next) {
    llvm::BasicBlock* block = loop.body[next];
    if (llvm::isa<llvm::ReturnInst, llvm::ResumeInst>(block->getTerminator()) ||
        block == loop.start->getParent())
      throw Obstacle{"an iteration can leave it, by `cancel` or by an exception"};
    if (block->hasAddressTaken()) throw Obstacle{"it has a computed goto"};
    for (llvm::BasicBlock* successor : llvm::successors(block)) {
      // OpenMP forbids an exception to leave an iteration.
      const bool escapes =
          successor->isEHPad() && resuming.contains(successor) && !going_on.contains(successor);
      if (successor != loop.header && !escapes) loop.body.insert(successor);
    }
  }
}

/// The body may share a computation with the loop's test, which the twin does not have.
void move_out_of_header(const Worksharing& loop) {
  const auto is_in_body = [&](const llvm::Use& use) {
    return loop.contains(*llvm::cast<llvm::Instruction>(use.getUser()));
  };
  for (llvm::Instruction& instruction : llvm::reverse(*loop.header)) {
    if (instruction.mayHaveSideEffects()) throw Obstacle{unusual_form};
    if (llvm::isa<llvm::PHINode>(instruction) || llvm::none_of(instruction.uses(), is_in_body)) continue;
    if (instruction.mayReadFromMemory() || loop.first->getSinglePredecessor() == nullptr ||
        !loop.first->phis().empty())
      throw Obstacle{unusual_form};
    llvm::Instruction* copy = instruction.clone();
    copy->insertBefore(loop.first->begin());
    instruction.replaceUsesWithIf(copy, is_in_body);
  }
}

/// Returns false for a loop that steps by whole chunks.
bool recognise(Worksharing& loop, const llvm::DominatorTree& dominators) {
  if (loop.slots.lower == nullptr) throw Obstacle{unusual_form};
  const std::vector<llvm::PHINode*> indices = find_indices(loop);
  // `if` on `for simd` makes two copies of the loop, which do the same.
  for (llvm::PHINode* phi : indices) {
    for (llvm::Use& next : phi->incoming_values()) {
      // Under `distribute parallel for schedule(static, 1)` it steps from chunk to chunk.
      llvm::Value* step = nullptr;
      if (!match(next.get(), pattern::m_c_Add(pattern::m_Specific(phi), pattern::m_Value(step)))) continue;
      const bool is_stride =
          loop.schedule == Schedule::cyclic && loop.chunk == nullptr && !loop.is_among_teams &&
          match(step, pattern::m_Load(pattern::m_Specific(loop.slots.stride))) && step->hasOneUse();
      if (!match(step, pattern::m_One()) && !is_stride) continue;
      loop.index = phi;
      loop.latch = phi->getIncomingBlock(next);
    }
  }
  if (loop.index == nullptr && loop.is_among_teams) return false;
  if (loop.index == nullptr) throw Obstacle{unusual_form};
  loop.header = loop.index->getParent();
  auto* branch = llvm::dyn_cast<llvm::BranchInst>(loop.header->getTerminator());
  if (branch == nullptr || !branch->isConditional() || !dominators.dominates(loop.start, loop.header))
    throw Obstacle{unusual_form};
  for (llvm::BasicBlock* successor : llvm::successors(branch)) {
    if (dominators.properlyDominates(loop.header, successor) && dominators.dominates(successor, loop.latch))
      loop.first = successor;
  }
  if (loop.first == nullptr) throw Obstacle{unusual_form};
  find_body(loop);
  move_out_of_header(loop);
  return true;
}

}  // namespace

std::vector<llvm::Instruction*> Worksharing::instructions() const {
  std::vector<llvm::Instruction*> all;
  for (llvm::BasicBlock* block : body) llvm::append_range(all, llvm::make_pointer_range(*block));
  return all;
}

bool Worksharing::is_for_last(const llvm::Instruction& instruction,
                              const llvm::DominatorTree& dominators) const {
  for (auto* node = dominators.getNode(instruction.getParent()); node != nullptr; node = node->getIDom()) {
    const llvm::BasicBlock* before = node->getBlock()->getSinglePredecessor();
    const auto* branch =
        before != nullptr ? llvm::dyn_cast<llvm::BranchInst>(before->getTerminator()) : nullptr;
    if (branch != nullptr && branch->isConditional() && branch->getSuccessor(0) == node->getBlock() &&
        match(branch->getCondition(),
              pattern::m_SpecificICmp(llvm::CmpInst::ICMP_NE,
                                      pattern::m_Load(pattern::m_Specific(slots.is_last)),
                                      pattern::m_Zero()))) {
      return true;
    }
  }
  return false;
}

std::vector<llvm::CallBase*> find_loop_starts(llvm::Function& function) {
  std::vector<llvm::CallBase*> starts = find_constructs(function);
  std::erase_if(starts, [](llvm::CallBase* call) {
    const llvm::StringRef name = construct_of(call);
    return (!name.starts_with("for_static_init") && !name.starts_with("dispatch_init")) ||
           is_for_sections(*call);
  });
  return starts;
}

bool is_static_even(const llvm::CallBase& start) { return schedule_kind(start) == static_even; }

Slots find_slots(llvm::CallBase& start) {
  const auto from = [](llvm::CallBase& call, unsigned first) -> Slots {
    return {call.getArgOperand(first), call.getArgOperand(first + 1), call.getArgOperand(first + 2),
            call.getArgOperand(first + 3)};
  };
  if (construct_of(&start).starts_with("for_static_init")) return from(start, 3);
  for (llvm::Instruction* next = start.getNextNode(); next != nullptr;) {
    if (construct_of(next).starts_with("dispatch_next")) return from(*llvm::cast<llvm::CallBase>(next), 2);
    if (!next->isTerminator()) {
      next = next->getNextNode();
    } else {
      next = next->getNumSuccessors() == 1 ? &next->getSuccessor(0)->front() : nullptr;
    }
  }
  return {};
}

Bounds find_bounds(const Worksharing& loop, llvm::IRBuilder<>& builder) {
  llvm::CallBase& start = *loop.start;
  if (loop.is_dispatched()) return {start.getArgOperand(3), start.getArgOperand(4)};
  const auto bound_in = [&](llvm::Value* slot) -> llvm::Value* {
    for (llvm::Instruction* before = &start; before != nullptr; before = before->getPrevNode()) {
      auto* store = llvm::dyn_cast<llvm::StoreInst>(before);
      if (store != nullptr && store->getPointerOperand() == slot) return store->getValueOperand();
    }
    return builder.CreateLoad(start.getArgOperand(start.arg_size() - 1)->getType(), slot);
  };
  return {bound_in(loop.slots.lower), bound_in(loop.slots.upper)};
}

std::vector<Worksharing> find_worksharing(llvm::Function& function, const llvm::DominatorTree& dominators) {
  std::vector<Worksharing> loops;
  for (llvm::CallBase* start : find_loop_starts(function)) {
    Worksharing loop{start, find_slots(*start)};
    read_schedule(loop);
    try {
      if (!recognise(loop, dominators)) continue;
    } catch (const Obstacle& obstacle) {
      loop.obstacle = obstacle.reason;
      loop.body.clear();
    }
    loops.push_back(std::move(loop));
  }
  return loops;
}

bool follows_index(llvm::Value* value, const Worksharing& loop,
                   llvm::function_ref<bool(const llvm::Instruction&)> passes) {
  llvm::SetVector<llvm::Value*> sources;
  sources.insert(value);
  for (std::size_t next = 0; next < sources.size(); ++next) {
    auto* instruction = llvm::dyn_cast<llvm::Instruction>(sources[next]);
    if (instruction != nullptr && loop.contains(*instruction) && passes(*instruction))
      sources.insert_range(instruction->operand_values());
  }
  return sources.contains(loop.index);
}

}  // namespace ferry::compiler::openmp
