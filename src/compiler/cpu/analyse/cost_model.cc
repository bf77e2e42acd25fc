// Costs are rough reciprocal throughputs, where an addition is 1, weighted by LLVM's guess at how often
// each block runs. LLVM's own tables price neither libmvec nor calls, which are what most often decide.
#include "compiler/cpu/analyse/cost_model.hpp"

#include <llvm/Analysis/BlockFrequencyInfo.h>
#include <llvm/Analysis/BranchProbabilityInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ProfDataUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/cpu/analyse/lane_types.hpp"
#include "compiler/cpu/analyse/plan.hpp"
#include "compiler/cpu/prepare/cold_paths.hpp"
#include "compiler/cpu/prepare/stays_scalar.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/library/calls.hpp"
#include "compiler/library/libm.hpp"

namespace ferry::compiler::cpu {
namespace {

constexpr std::uint64_t max_stack_bytes = 2 << 20;
constexpr std::uint64_t first_cache_bytes = 32 << 10;
constexpr unsigned tiny_function_instructions = 20;
constexpr unsigned short_function_instructions = 100;
constexpr unsigned long_function_instructions = 300;
constexpr double long_chain_cycles = 150;  // the processor overlaps shorter ones of neighbouring groups
constexpr unsigned min_lanes = 4;
// Awkward work is priced least well, so it calls for a margin.
constexpr double min_speedup = 1.25;
// LLVM's own vectoriser does well with items that have no loops, rare paths or calls of libm.
constexpr double min_speedup_if_light = 1.8;

struct Work {
  const llvm::Instruction* instruction;
  Form form;
  double scalar_runs;  // for each item
  double group_runs;   // for each group
};

std::vector<Work> list_work(const Plan& plan) {
  const llvm::LoopInfo& loops = plan.order.loops();
  const llvm::BranchProbabilityInfo probabilities(plan.body, loops);
  const llvm::BlockFrequencyInfo frequencies(plan.body, probabilities, loops);
  const auto runs_of = [&](const llvm::BasicBlock* block) {
    return static_cast<double>(frequencies.getBlockFreq(block).getFrequency()) /
           frequencies.getEntryFreq().getFrequency();
  };
  std::vector<Work> work;
  for (unsigned position = 0; position < plan.order.size() && !plan.order.is_leaving(position); ++position) {
    if (plan.order[position].is_repeat) continue;
    const llvm::BasicBlock* block = plan.order[position].block;
    const double runs = runs_of(block);
    // A group takes both sides of a branch, and stays in a loop until its last lane is done.
    const llvm::Loop* loop = loops.getLoopFor(block);
    const double most_runs = loop != nullptr ? 1.3 * runs_of(loop->getHeader()) : 1;
    const double group_runs = plan.schedule[position].is_converged ? runs : std::min(3 * runs, most_runs);
    for (const llvm::Instruction& instruction : *block) {
      work.push_back({&instruction, plan.form(instruction), runs, group_runs});
    }
  }
  return work;
}

/// The width of the widest number that the instruction makes or takes.
unsigned element_bits(const llvm::Instruction& instruction) {
  unsigned bits = instruction.getType()->isPointerTy() ? 64 : instruction.getType()->getScalarSizeInBits();
  for (const llvm::Value* operand : instruction.operand_values()) {
    bits = std::max(bits, operand->getType()->getScalarSizeInBits());
  }
  return std::max(bits, 8U);
}

unsigned access_bits(const llvm::Instruction& access) {
  return access.getDataLayout().getTypeStoreSizeInBits(llvm::getLoadStoreType(&access));
}

double scalar_cost(const llvm::Instruction& instruction) {
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
    if (is_hint(*call)) return 0;
    if (has_vector_math(*call)) return 50;
    if (call->getIntrinsicID() == llvm::Intrinsic::sqrt) return 16;
    if (llvm::isa<llvm::MemIntrinsic>(call)) return 50;
    if (llvm::isa<llvm::IntrinsicInst>(call) || call->isInlineAsm()) return 2;
    return library_callee(*call).empty() ? 2000 : 100;
  }
  if (instruction.isAtomic() && !llvm::isa<llvm::LoadInst>(instruction)) return 40;
  if (instruction.getOpcode() == llvm::Instruction::FRem) return 100;
  if (instruction.isIntDivRem()) return llvm::isa<llvm::Constant>(instruction.getOperand(1)) ? 4 : 20;
  if (instruction.getOpcode() == llvm::Instruction::FDiv) return 10;
  // An address and its scaling fold into the access.
  const bool is_scaling = instruction.hasOneUse() &&
                          llvm::isa<llvm::GetElementPtrInst>(instruction.user_back()) &&
                          !instruction.mayReadFromMemory();
  const bool is_free =
      llvm::isa<llvm::PHINode, llvm::GetElementPtrInst, llvm::AllocaInst, llvm::ExtractValueInst,
                llvm::InsertValueInst, llvm::FreezeInst>(instruction);
  return is_scaling || is_free ? 0 : 1;
}

/// Scalar code guesses at branches, and x86 makes branches of many selects.
double misprediction_cost(const Plan& plan, const llvm::Instruction& instruction) {
  if (!plan.shape(&instruction).is_varying()) return 0;
  if (plan.order.loops().getLoopFor(instruction.getParent()) == nullptr) {
    const auto* branch = llvm::dyn_cast<llvm::BranchInst>(&instruction);
    return branch != nullptr && !llvm::hasBranchWeightMD(*branch) ? 3 : 0;
  }
  return llvm::isa<llvm::SelectInst>(instruction) ? 2 : llvm::isa<llvm::BranchInst>(instruction) ? 0.5 : 0;
}

bool is_long_division(const llvm::Instruction& instruction) {
  if (!instruction.isIntDivRem() || element_bits(instruction) != 64) return false;
  const auto* divisor = llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(1));
  return divisor == nullptr || !divisor->getValue().isPowerOf2();
}

/// Whether the code generator will take the vector apart, for want of an instruction.
bool is_split_into_lanes(const llvm::Instruction& instruction, VectorUnit unit) {
  const unsigned bits = element_bits(instruction);
  if (is_long_division(instruction)) return !unit.is_avx512();
  return bits > 64 || (llvm::isa<llvm::FPToSIInst, llvm::FPToUIInst>(instruction) &&
                       instruction.getType()->isIntegerTy(64) && !unit.is_avx512());
}

bool is_apart(Form form) { return form == Form::scattered || form == Form::strided || form == Form::field; }

bool is_awkward(const Plan& plan, const Work& work) {
  return work.form == Form::lane_by_lane || is_apart(work.form) ||
         (work.form == Form::wide && plan.shape(work.instruction).is_varying() &&
          is_split_into_lanes(*work.instruction, plan.unit));
}

double group_cost(const Plan& plan, const Work& work, unsigned lanes) {
  const llvm::Instruction& instruction = *work.instruction;
  const double scalar = scalar_cost(instruction);
  const double registers = std::max(1U, lanes * element_bits(instruction) / plan.unit.bits);
  const bool is_long_product =
      instruction.getOpcode() == llvm::Instruction::Mul && element_bits(instruction) == 64;
  const bool is_converged = plan.schedule[plan.order.position(instruction.getParent())].is_converged;
  // With some lanes idle, a stride is no help.
  const bool is_gathered = work.form == Form::strided && !is_converged &&
                           plan.shape(llvm::getLoadStorePointerOperand(&instruction)).stride != 0;
  switch (is_gathered ? Form::scattered : work.form) {
    case Form::none:
      if (plan.shape(&instruction).is_uniform()) return scalar;
      return instruction.isTerminator() ? 3 + 2.0 * lanes * 64 / plan.unit.bits : registers / 2;
    case Form::once: return scalar;
    case Form::question: return plan.shape(&instruction).is_uniform() ? 3 : 4 * registers;
    case Form::wide:
      if (plan.shape(&instruction).is_strided()) return scalar + 1;
      if (is_split_into_lanes(instruction, plan.unit)) return lanes * (scalar + 1.5);
      if (is_long_division(instruction)) return registers * (scalar + 20);
      return registers * (is_long_product ? 4 : std::max(scalar, 1.0) * 1.3);
    case Form::vector_math: return registers * scalar * 1.5;
    case Form::interleaved:
    case Form::contiguous: return registers * 1.3;
    case Form::strided: return lanes * (plan.unit.is_avx512() ? 2.5 : 1.5);
    case Form::field: {
      const Record& record = *plan.records.of_access.at(&instruction);
      const double cost = std::max(1.0, 8.0 * record.slot_bytes * lanes / plan.unit.bits) *
                          record.cost_per_register(plan.unit) / record.fields.size();
      if (is_converged) return cost;
      return plan.unit.is_avx512() ? 1.5 * cost : cost + lanes;
    }
    case Form::scattered:
      if (access_bits(instruction) < 32) return lanes * 4.0;
      return lanes * (plan.unit.is_avx512() && llvm::isa<llvm::LoadInst>(instruction) ? 2.0 : 3.0);
    case Form::lane_by_lane: return lanes * (scalar + 4.0 * instruction.getNumOperands());
  }
  llvm_unreachable("every form has a cost");
}

/// Whether the block is a loop that carries only counters and integer reductions, such as one over an item's
/// row. In scalar code LLVM would vectorise along it.
bool is_simple_loop(const Plan& plan, const llvm::BasicBlock& block) {
  const llvm::Loop* loop = plan.order.loops().getLoopFor(&block);
  return loop != nullptr && loop->getNumBlocks() == 1 &&
         llvm::all_of(block.phis(), [&](const llvm::PHINode& phi) {
           const auto* next = llvm::dyn_cast<llvm::Instruction>(phi.getIncomingValueForBlock(&block));
           return next != nullptr &&
                  (next->isAssociative() ||
                   llvm::isa<llvm::GetElementPtrInst, llvm::MinMaxIntrinsic>(next)) &&
                  llvm::is_contained(next->operand_values(), &phi);
         });
}

/// The share of an item's instructions that is left if LLVM does its neighbouring fields at once, as it can
/// the rows of a small matrix.
double share_after_packing(const Plan& plan, llvm::TargetMachine& machine) {
  const auto is_row = [](const auto& entry) {
    return entry.second->is_stored() && entry.second->fields.size() >= 4;
  };
  if (!plan.order.loops().empty() || plan.body.getInstructionCount() > 2 * long_function_instructions ||
      llvm::none_of(plan.records.of_access, is_row))
    return 1;
  const auto cost_of = [](const llvm::Function& function) {
    double cost = 0;
    for (const llvm::Instruction& instruction : llvm::instructions(function))
      cost += scalar_cost(instruction);
    return cost;
  };
  llvm::ValueToValueMapTy copies;
  llvm::Function& packed = *llvm::CloneFunction(&plan.body, copies);
  run_passes(packed, machine, "slp-vectorizer,adce", {.vectorise = true});
  const double share = cost_of(packed) / cost_of(plan.body);
  packed.eraseFromParent();
  return share;
}

double estimate_speedup(const Plan& plan, const std::vector<Work>& all_work, unsigned lanes) {
  llvm::DenseMap<const llvm::BasicBlock*, double> share_by_row;
  for (const Work& work : all_work) {
    const llvm::BasicBlock* block = work.instruction->getParent();
    if (is_apart(work.form) && is_simple_loop(plan, *block)) {
      double& share = share_by_row[block];
      share = std::max(share, std::max(access_bits(*work.instruction), 16U) / 128.0);
    }
  }
  double scalar = 0;
  double group = 0;
  for (const Work& work : all_work) {
    const llvm::Instruction& instruction = *work.instruction;
    // Either form would do this once for the whole range.
    if (work.form == Form::once && plan.order.loops().getLoopFor(instruction.getParent()) == nullptr)
      continue;
    const double share =
        work.form == Form::vector_math ? 1 : share_by_row.lookup_or(instruction.getParent(), 1);
    scalar += share * work.scalar_runs * (scalar_cost(instruction) + misprediction_cost(plan, instruction));
    group += (work.form == Form::lane_by_lane ? work.scalar_runs : work.group_runs) *
             group_cost(plan, work, lanes);
  }
  return scalar * lanes / group;
}

double latency(const Work& work) {
  const llvm::Instruction& instruction = *work.instruction;
  if (work.form == Form::scattered) return 25;
  if (work.form != Form::wide && work.form != Form::vector_math) return 0;
  if (instruction.getOpcode() == llvm::Instruction::Mul) return element_bits(instruction) == 64 ? 15 : 10;
  return std::max(scalar_cost(instruction), instruction.getType()->isFloatingPointTy() ? 4.0 : 0.0);
}

/// In cycles, for an item with no loops.
double longest_chain(const std::vector<Work>& all_work) {
  llvm::DenseMap<const llvm::Value*, double> ready;
  double longest = 0;
  for (const Work& work : all_work) {
    double start = 0;
    for (const llvm::Value* operand : work.instruction->operand_values())
      start = std::max(start, ready.lookup(operand));
    longest = std::max(longest, ready[work.instruction] = start + latency(work));
  }
  return longest;
}

/// Several registers to a value hide the latency of loops and long chains. But local arrays should stay in
/// the first cache, and a long function has work enough to overlap, more values than registers, and should
/// compile quickly.
unsigned registers_per_value(const Plan& plan, const std::vector<Work>& all_work,
                             unsigned lanes_per_register) {
  const unsigned instructions = plan.body.getInstructionCount();
  if (plan.unit.is_avx512() && plan.order.loops().empty() && longest_chain(all_work) < long_chain_cycles)
    return instructions <= tiny_function_instructions ? 1 : 2;
  const bool is_cramped = 4 * lanes_per_register * plan.arrays.bytes_per_lane > first_cache_bytes;
  return is_cramped || instructions > long_function_instructions ? 2 : 4;
}

/// A short item with no loops should fill a register with the narrowest elements that it streams.
unsigned lanes_to_fill_registers(const Plan& plan, const std::vector<Work>& all_work) {
  if (!plan.order.loops().empty() || plan.body.getInstructionCount() > short_function_instructions) return 0;
  unsigned bits = 64;
  for (const Work& work : all_work) {
    if (work.form == Form::contiguous || work.form == Form::field)
      bits = std::min(bits, access_bits(*work.instruction));
  }
  return plan.unit.bits / bits;
}

/// As is the call behind a complex product or a common case.
bool is_unlikely(const llvm::BasicBlock& block) {
  const llvm::BasicBlock* before = block.getSinglePredecessor();
  std::uint64_t weights[2];
  if (before == nullptr || !llvm::isa<llvm::BranchInst>(before->getTerminator()) ||
      !llvm::extractBranchWeights(*before->getTerminator(), weights[0], weights[1])) {
    return false;
  }
  return 1000 * weights[before->getTerminator()->getSuccessor(0) == &block ? 0 : 1] < weights[0] + weights[1];
}

const Work* find_costliest(const Plan& plan, const std::vector<Work>& all_work,
                           llvm::function_ref<bool(const Work&)> counts) {
  const Work* costliest = nullptr;
  const auto cost = [&](const Work& work) { return work.group_runs * group_cost(plan, work, min_lanes); };
  for (const Work& work : all_work) {
    if (counts(work) && (costliest == nullptr || cost(work) > cost(*costliest))) costliest = &work;
  }
  return costliest;
}

std::string describe(const Work& work) {
  const llvm::Instruction& instruction = *work.instruction;
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call != nullptr && (!llvm::isa<llvm::IntrinsicInst>(call) || llvm::isa<llvm::MemIntrinsic>(call))) {
    return "the call of " + describe_callee(*call);
  }
  if (instruction.isAtomic()) return "an atomic operation";
  if (is_apart(work.form)) {
    return "access to memory that is not adjacent from item to item";
  }
  return instruction.mayReadOrWriteMemory() ? "access to memory" : "arithmetic that has no vector form";
}

}  // namespace

unsigned typical_bits(const Plan& plan) {
  double narrow = 0;
  double wide = 0;
  for (const Work& work : list_work(plan)) {
    if (work.form == Form::none || !plan.shape(work.instruction).is_varying()) continue;
    (element_bits(*work.instruction) > 32 ? wide : narrow) +=
        work.group_runs * scalar_cost(*work.instruction);
  }
  return 3 * wide > narrow ? 64 : 32;
}

unsigned choose_lanes(const Plan& plan, llvm::TargetMachine& machine) {
  const std::vector<Work> all_work = list_work(plan);
  const unsigned lanes_per_register = plan.unit.bits / typical_bits(plan);
  unsigned lanes = lanes_per_register * registers_per_value(plan, all_work, lanes_per_register);
  lanes = std::clamp(lanes_to_fill_registers(plan, all_work), lanes, 4 * lanes_per_register);
  while (lanes * plan.arrays.bytes_per_lane > max_stack_bytes) lanes /= 2;
  if (lanes < min_lanes) throw StaysScalar{"the local arrays are too large to keep a copy for each lane"};

  const double speedup = estimate_speedup(plan, all_work, lanes);
  const Work* slowest =
      find_costliest(plan, all_work, [&](const Work& work) { return is_awkward(plan, work); });
  if (slowest == nullptr) {
    if (speedup < 1) throw StaysScalar{"lanes would gain too little, since items take different paths"};
    return lanes;
  }
  const bool is_light =
      plan.order.loops().empty() && !has_declared_rare_path(plan.body) &&
      llvm::none_of(all_work, [](const Work& work) { return work.form == Form::vector_math; });
  if (speedup < (is_light ? min_speedup_if_light : min_speedup)) {
    throw StaysScalar{
        located(*slowest->instruction, "lanes would gain too little, because of " + describe(*slowest))};
  }
  if (speedup * share_after_packing(plan, machine) < min_speedup) {
    throw StaysScalar{
        located(*slowest->instruction, "the fields of one item fill vectors better than lanes would"),
        /*packs_fields=*/true};
  }
  return lanes;
}

LoopCost split_cost(const Plan& plan, const llvm::Loop& loop, unsigned lanes) {
  const std::vector<Work> all_work = list_work(plan);
  const auto runs_of = [&](const llvm::Loop* around) {
    if (around == nullptr) return 1.0;
    return std::ranges::find(all_work, around->getHeader()->getTerminator(), &Work::instruction)->group_runs;
  };
  const double turns = runs_of(&loop);
  const double passes = runs_of(loop.getParentLoop());
  LoopCost cost;
  for (const Work& work : all_work) {
    const double total = work.group_runs * group_cost(plan, work, lanes);
    if (loop.contains(work.instruction)) {
      cost.turn += total / turns;
    } else {
      cost.rest += total / passes;
    }
  }
  return cost;
}

double slowdown_without_strides(const Plan& plan, unsigned lanes,
                                llvm::function_ref<bool(const llvm::Instruction&)> is_chosen) {
  double with = 0;
  double without = 0;
  for (Work work : list_work(plan)) {
    with += work.group_runs * group_cost(plan, work, lanes);
    if (is_long_division(*work.instruction) && is_chosen(*work.instruction))
      without += work.group_runs * lanes * (plan.unit.is_avx512() ? 5 : 20);
    if (work.instruction->mayReadOrWriteMemory() && is_chosen(*work.instruction))
      work.form = Form::lane_by_lane;
    without += work.group_runs * group_cost(plan, work, lanes);
  }
  return without / with;
}

std::string describe_lane_by_lane(const Plan& plan) {
  const std::vector<Work> all_work = list_work(plan);
  const Work* slowest = find_costliest(plan, all_work, [&](const Work& work) {
    return work.form == Form::lane_by_lane && !is_unlikely(*work.instruction->getParent());
  });
  return slowest != nullptr ? located(*slowest->instruction, describe(*slowest) + " runs lane by lane") : "";
}

}  // namespace ferry::compiler::cpu
