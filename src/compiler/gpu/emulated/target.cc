#include "compiler/gpu/emulated/target.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/gpu/emulated/trace.hpp"
#include "compiler/gpu/entry.hpp"
#include "compiler/gpu/tune/quick_arithmetic.hpp"
#include "compiler/ir/machine.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/library/slow_choices.hpp"

namespace ferry::compiler {
namespace {

// `self` points to an abi::EmulatedThread.
constexpr const char* emulated_primitives = R"(
@self = internal thread_local global ptr null
@state = internal thread_local global ptr null

define void @ferry_kernel(ptr %self, ptr %items) {{
  %state = alloca [{state_size} x i8], align 16
  store ptr %self, ptr @self
  store ptr %state, ptr @state
  call void @ferry_thread(ptr %items)
  ret void
}}
define internal i64 @own_word(i64 %index) alwaysinline {{
  %self = load ptr, ptr @self
  %at = getelementptr i64, ptr %self, i64 %index
  %word = load i64, ptr %at
  ret i64 %word
}}
define i64 @ferry_device_thread_number() noinline nounwind willreturn memory(none) {{
  %number = call i64 @own_word(i64 0)
  ret i64 %number
}}
define ptr @ferry_device_thread() alwaysinline {{
  %state = load ptr, ptr @state
  ret ptr %state
}}
define ptr @ferry_device_short_state() alwaysinline {{
  %state = load ptr, ptr @state
  ret ptr %state
}}
define internal i64 @stack_bound(i64 %index) noinline nounwind willreturn speculatable memory(none) {{
  %bound = call i64 @own_word(i64 %index)
  ret i64 %bound
}}
define zeroext i1 @ferry_device_is_local(ptr %pointer) alwaysinline {{
  %address = ptrtoint ptr %pointer to i64
  %begin = call i64 @stack_bound(i64 1)
  %end = call i64 @stack_bound(i64 2)
  %offset = sub i64 %address, %begin
  %size = sub i64 %end, %begin
  %own = icmp ult i64 %offset, %size
  ret i1 %own
}}
define void @ferry_device_prefetch(ptr %pointer) alwaysinline {{
  %byte = load volatile i8, ptr %pointer
  ret void
}}
define i32 @ferry_device_threads_here() alwaysinline {{
  ret i32 1
}}
define i1 @ferry_device_any_thread(i32 %threads, i1 zeroext %own) alwaysinline {{
  ret i1 %own
}}
define void @ferry_device_exit() noreturn {{
  %address = call i64 @own_word(i64 3)
  %exit = inttoptr i64 %address to ptr
  call void %exit()
  unreachable
}}
define void @ferry_device_barrier() noinline {{
  %self = load ptr, ptr @self
  %state = load ptr, ptr @state
  %address = call i64 @own_word(i64 4)
  %give_way = inttoptr i64 %address to ptr
  call void %give_way()
  store volatile ptr %self, ptr @self
  store volatile ptr %state, ptr @state
  ret void
}}
define i32 @ferry_device_count_at_barrier() {{
  call void @ferry_device_barrier()
  ret i32 {block_threads}
}}
define void @ferry_device_pause() {{
  %address = call i64 @own_word(i64 5)
  %pause = inttoptr i64 %address to ptr
  call void %pause()
  ret void
}}
define ptr addrspace(3) @ferry_device_tile_memory() alwaysinline {{
  %address = call i64 @own_word(i64 6)
  %memory = inttoptr i64 %address to ptr addrspace(3)
  ret ptr addrspace(3) %memory
}}
declare void @ferry_thread(ptr)
)";

void generate_emulation(Job& job) {
  const bool ahead_of_time = job.request.instructions != abi::InstructionSet::this_cpu;
  const std::unique_ptr<llvm::Module> module = llvm::CloneModule(job.module);
  const auto machine = create_machine(ahead_of_time ? Processor::any_cpu : Processor::this_cpu);
  retarget(*module, *machine);
  llvm::IRBuilder<> types(module->getContext());
  link_primitives(job, *module, emulated_primitives,
                  llvm::FunctionType::get(types.getVoidTy(), {types.getPtrTy(), types.getPtrTy()}, false));
  define_constants(*module, 0);
  keep_only_exports(*module);
  run_passes(*module, *machine, "default<O1>");
  for (llvm::Function& function : *module) branch_around_slow_choices(function);
  quicken_arithmetic(*module, *machine, nullptr);
  job.kernel.x86 = generate_code(*module, *machine, Output::object);
}

class EmulatedTarget : public Target {
 public:
  explicit EmulatedTarget(std::unique_ptr<Target> model) : model_(std::move(model)) {}

  llvm::TargetMachine& machine() const override { return model_->machine(); }
  AddressSpaces address_spaces() const override { return model_->address_spaces(); }
  void adapt_imported(llvm::Module& module) const override { model_->adapt_imported(module); }
  Unselectable find_unselectable(llvm::Module& module) const override {
    return model_->find_unselectable(module);
  }

  void generate(Job& job) const override {
    job.run("emulate", [&] { generate_emulation(job); });
    model_->generate(job);
  }

 private:
  std::unique_ptr<Target> model_;
};

class TracedTarget : public EmulatedTarget {
 public:
  using EmulatedTarget::EmulatedTarget;

  /// The attribute keeps the optimiser from adding a load that the source does not make.
  void adapt_imported(llvm::Module& module) const override {
    EmulatedTarget::adapt_imported(module);
    for (llvm::Function& function : module) {
      if (!function.isDeclaration()) function.addFnAttr(llvm::Attribute::SanitizeThread);
    }
  }

  void instrument(Job& job) const override { trace_accesses(job); }

  void generate(Job& job) const override {
    trace_allocations(job.module);
    job.kernel.needs.stops = true;  // so that the runtime is ready to undo it
    job.run("emulate", [&] { generate_emulation(job); });
  }
};

}  // namespace

std::unique_ptr<Target> make_emulated_target(std::unique_ptr<Target> model) {
  return std::make_unique<EmulatedTarget>(std::move(model));
}

std::unique_ptr<Target> make_traced_target(std::unique_ptr<Target> model) {
  return std::make_unique<TracedTarget>(std::move(model));
}

}  // namespace ferry::compiler
