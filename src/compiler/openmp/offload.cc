#include "compiler/openmp/offload.hpp"

#include <llvm/IR/Module.h>

#include "compiler/ir/source_lines.hpp"
#include "compiler/openmp/clocks.hpp"
#include "compiler/openmp/even_shares.hpp"
#include "compiler/openmp/facts.hpp"
#include "compiler/openmp/loop/libomp.hpp"
#include "compiler/openmp/loop/prepare.hpp"
#include "compiler/openmp/nest/nest.hpp"
#include "compiler/openmp/regions.hpp"
#include "compiler/openmp/serial.hpp"
#include "compiler/openmp/shared_values.hpp"
#include "compiler/openmp/sharing/dry_run.hpp"
#include "compiler/openmp/twin/body.hpp"
#include "compiler/openmp/twin/fold.hpp"
#include "compiler/unit/embed.hpp"

namespace ferry::compiler::openmp {
namespace {

using llvm::Constant;
using llvm::Value;

constexpr const char* facts_name = "ferry.openmp.facts";

struct Twin {
  llvm::FunctionAnalysisManager& analyses;
  Plan plan;
  Layout layout{plan};
  llvm::Function* dry_run = build_dry_run(plan, layout, analyses);
  llvm::Function* body = build_body(plan, layout);
  llvm::Function* blocks = build_blocks(plan, layout);
  llvm::Function* fold = build_fold(plan, layout);
  llvm::Function* merge = build_merge(plan, layout);
  Nests nests = build_nests(plan, layout, analyses);
};

std::vector<Worksharing> find_loops(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  const auto find = [&] {
    return find_worksharing(function, analyses.getResult<llvm::DominatorTreeAnalysis>(function));
  };
  std::vector<Worksharing> loops = find();
  std::vector<llvm::CallBase*> misused = find_constructs(function, "reduce");
  std::erase_if(misused, [&](llvm::CallBase* reduce) {
    return llvm::none_of(loops, [&](const Worksharing& loop) {
      return loop.obstacle.empty() && is_reduction_of(*reduce, *loop.start) &&
             uses_more_than_operator(loop, *reduce, analyses);
    });
  });
  if (misused.empty()) return loops;
  for (llvm::CallBase* reduce : misused) leave_to_threads(*reduce);
  simplify(function, analyses);
  return find();
}

Constant* define_text(llvm::Module& module, llvm::StringRef text, llvm::StringRef name = "ferry.text") {
  return define_constant(module, llvm::ConstantDataArray::getString(module.getContext(), text), name);
}

/// An abi::openmp::Unit.
Constant* describe_unit(llvm::Module& module, Constant* facts, Value* location) {
  llvm::IRBuilder<> types(module.getContext());
  std::vector<Constant*> fields{types.getInt64(abi::openmp::format), facts, llvm::cast<Constant>(location)};
  const auto add = [&](const char* name, llvm::Type* result, llvm::ArrayRef<llvm::Type*> parameters) {
    fields.push_back(llvm::cast<Constant>(
        module.getOrInsertFunction(name, llvm::FunctionType::get(result, parameters, false)).getCallee()));
  };
  llvm::Type *number = types.getInt32Ty(), *pointer = types.getPtrTy(), *nothing = types.getVoidTy();
  add("__kmpc_global_thread_num", number, {pointer});
  add("__kmpc_serialized_parallel", nothing, {pointer, number});
  add("__kmpc_end_serialized_parallel", nothing, {pointer, number});
  for (const char* name : {"omp_get_thread_num", "omp_get_num_threads", "omp_get_max_threads",
                           "omp_get_thread_limit", "omp_get_level"})
    add(name, number, {});
  return define_constant(module, llvm::ConstantStruct::getAnon(fields), "ferry.openmp");
}

/// An abi::openmp::Loop.
Constant* describe_loop(const Worksharing& loop, const Twin* twin, Constant* unit) {
  llvm::Module& module = *loop.start->getModule();
  llvm::IRBuilder<> constants(module.getContext());
  const auto word = [&](auto value) { return constants.getInt64(static_cast<std::uint64_t>(value)); };
  Constant* none = llvm::ConstantPointerNull::get(constants.getPtrTy());
  const auto or_null = [&](Constant* function) { return function != nullptr ? function : none; };
  const std::string line = source_line(*loop.start);
  std::vector<Constant*> fields{unit, define_text(module, line.empty() ? module.getSourceFileName() : line)};
  if (twin == nullptr) {
    fields.push_back(define_text(module, loop.obstacle));
  } else {
    const Nests& nests = twin->nests;
    std::vector<Constant*> phases;
    for (const Nest& phase : nests.phases) phases.insert(phases.end(), {phase.body, phase.survey});
    fields.insert(fields.end(), {none, define_text(module, twin->body->getName()), twin->body,
                                 or_null(twin->fold), or_null(twin->merge)});
    fields.insert(
        fields.end(),
        {or_null(nests.whole.body), or_null(nests.whole.survey),
         phases.empty() ? none
                        : define_constant(module, llvm::ConstantStruct::getAnon(phases), "ferry.phases"),
         word(nests.phases.size())});
    const std::uint64_t traits = twin->plan.traits |
                                 (twin->dry_run != nullptr ? abi::openmp::trait::has_dry_run : 0) |
                                 (twin->blocks != nullptr ? abi::openmp::trait::has_blocks : 0);
    fields.insert(fields.end(),
                  {word(loop.schedule), word(twin->plan.shape), word(traits), word(twin->layout.common_begin),
                   word(twin->layout.end), word(twin->layout.partial_alignment.value()), none,
                   or_null(twin->dry_run), or_null(twin->blocks)});
  }
  fields.resize(sizeof(abi::openmp::Loop) / sizeof(void*), none);
  llvm::GlobalVariable* description =
      define_constant(module, llvm::ConstantStruct::getAnon(fields), "ferry.loop");
  description->setConstant(false);
  return description;
}

Value* ask_runtime(llvm::IRBuilder<>& builder, llvm::ArrayRef<Value*> arguments) {
  return call_runtime(builder, "ferry_openmp_loop", builder.getInt64Ty(), arguments);
}

Value* count_iterations(const Bounds& bounds, llvm::IRBuilder<>& builder) {
  Value* one = llvm::ConstantInt::get(bounds.lower->getType(), 1);
  return builder.CreateZExt(builder.CreateAdd(builder.CreateSub(bounds.upper, bounds.lower), one),
                            builder.getInt64Ty());
}

void report_before(const Worksharing& loop, Constant* description) {
  llvm::IRBuilder<> builder(loop.start);
  Value* one = builder.getInt64(1);
  ask_runtime(builder, {description, llvm::ConstantPointerNull::get(builder.getPtrTy()),
                        count_iterations(find_bounds(loop, builder), builder), one, one});
}

void run_twin_before(const Worksharing& loop, const Twin& twin, Constant* description) {
  llvm::IRBuilder<> builder(loop.start);
  const Layout& layout = twin.layout;
  llvm::Type* type = loop.index->getType();
  Value* closure = layout.write_closure(builder);
  Value* count = count_iterations(layout.bounds, builder);
  Value* chunk = twin.plan.keeps_chunks ? loop.chunk : llvm::ConstantInt::get(type, 1);
  Value* done = ask_runtime(builder, {description, closure, count,
                                      builder.CreateSExt(chunk, builder.getInt64Ty()), layout.partial_bytes});
  for (const Carried& number : twin.plan.carried) {
    if (number.kind == Carried::scratch) continue;
    Value* slot = builder.CreateInBoundsPtrAdd(closure, builder.getInt64(layout.result_for(number.phi).own));
    number.entry->set(builder.CreateLoad(number.phi->getType(), slot));
  }
  Value* has_run = builder.CreateICmpNE(done, builder.getInt64(abi::openmp::as_written));
  Value* rest = builder.CreateAdd(layout.bounds.lower, builder.CreateTrunc(done, type));
  if (loop.is_dispatched())
    return loop.start->setArgOperand(3, builder.CreateSelect(has_run, rest, layout.bounds.lower));

  builder.SetInsertPoint(loop.start->getNextNode());
  const auto overrule = [&](Value* slot, Value* value) {
    builder.CreateStore(builder.CreateSelect(has_run, value, builder.CreateLoad(value->getType(), slot)),
                        slot);
  };
  overrule(loop.slots.lower, rest);
  overrule(loop.slots.upper, layout.bounds.upper);
  overrule(loop.slots.stride, chunk);
  overrule(loop.slots.is_last, builder.CreateZExt(builder.CreateICmpULT(done, count), builder.getInt32Ty()));
}

}  // namespace

void offload(llvm::Module& module, llvm::FunctionAnalysisManager& analyses) {
  if (module.getNamedGlobal(facts_name) != nullptr) return;
  std::vector<llvm::Function*> with_loops;
  Value* location = nullptr;
  for (llvm::Function& function : module) normalise_constructs(function);
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (function.getName().contains("_debug__") && is_outlined(function) && function.use_empty())
      function.eraseFromParent();
  }
  for (llvm::Function& function : module) {
    if (!function.isDeclarationForLinker() && !find_loop_starts(function).empty())
      with_loops.push_back(&function);
    for (llvm::CallBase* call : find_constructs(function, "fork")) location = call->getArgOperand(0);
  }
  for (llvm::Function* function : with_loops) prepare(*function, analyses);
  for (llvm::Function* function : with_loops) {
    if (read_shared_values_first(*function)) simplify(*function, analyses);
  }

  LoopsByFunction loops;
  std::map<const Worksharing*, std::unique_ptr<Twin>> twins;
  for (llvm::Function* function : with_loops) {
    loops[function] = find_loops(*function, analyses);
    for (Worksharing& loop : loops[function]) {
      if (location == nullptr) location = loop.start->getArgOperand(0);
      if (!loop.obstacle.empty()) continue;
      try {
        twins[&loop].reset(new Twin{analyses, plan_loop(loop, loops[function], analyses)});
      } catch (const Obstacle& obstacle) {
        loop.obstacle = obstacle.reason;
      }
    }
  }

  std::map<std::string, std::set<std::string>> restraints;
  for (const auto& twin : llvm::make_second_range(twins)) {
    if (twin && !twin->plan.unless.empty())
      restraints[abi::openmp::mark::restraint + twin->body->getName().str()] = twin->plan.unless;
  }
  Constant* facts = define_text(module, write_facts(module, restraints, analyses), facts_name);
  register_while_loaded(module, facts, "ferry_register_facts", "ferry_unregister_facts");
  if (location == nullptr) {
    await_loops_at_clocks(module);
    return add_serial_forms(module);
  }

  std::vector<std::pair<Fork, std::vector<const Worksharing*>>> forks;
  for (llvm::Function& function : module) {
    for (const Fork& fork : find_forks(function))
      forks.emplace_back(fork, loops_of_plain_region(*forked_region(fork.call), loops));
  }
  Constant* unit = describe_unit(module, facts, location);
  std::map<const Worksharing*, Constant*> descriptions;
  for (llvm::Function* function : with_loops) {
    for (const Worksharing& loop : loops[function]) {
      const Twin* twin = twins[&loop].get();
      Constant* description = descriptions[&loop] = describe_loop(loop, twin, unit);
      twin != nullptr ? run_twin_before(loop, *twin, description) : report_before(loop, description);
    }
  }
  add_serial_forms(module);
  for (const auto& [fork, plain_loops] : forks) {
    std::vector<Constant*> described;
    for (const Worksharing* loop : plain_loops) described.push_back(descriptions[loop]);
    rewrite_fork(fork, unit, std::move(described));
  }
  for (llvm::Function& function : module) compute_even_shares(function);
  await_loops_at_clocks(module);
}

}  // namespace ferry::compiler::openmp
