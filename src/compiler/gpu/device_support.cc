#include "compiler/gpu/device_support.hpp"

#include <llvm/IR/InstIterator.h>

#include "compiler/gpu/stops/device_calls.hpp"
#include "compiler/ir/bitcode.hpp"
#include "compiler/ir/normalise.hpp"

namespace ferry::compiler {
namespace {

bool uses(const llvm::Module& module, llvm::StringRef name) {
  const llvm::Function* function = module.getFunction(name);
  return function != nullptr && !function->use_empty();
}

}  // namespace

void link_device_support(Job& job) {
  llvm::Module& module = job.module;
  abi::Needs& needs = job.kernel.needs;
  const llvm::StringSet<> defined = defined_names(job.libraries.device);
  const auto link = [&] {
    if (declares_any(module, defined))
      link_needed(module, read_bitcode_lazily(job.libraries.device, module.getContext()));
  };
  link();
  needs.heap = uses(module, "ferry_device_allocate") || uses(module, "ferry_device_release");
  needs.log = needs.heap || uses(module, "ferry_device_defer") || uses(module, "__cxa_guard_release") ||
              uses(module, "__cxa_atexit");
  needs.checked_stores =
      needs.log || uses(module, "__cxa_guard_acquire") || uses(module, "ferry_device_reach_store") ||
      uses(module, "ferry_device_reach_stores") || uses(module, "ferry_device_reach_atomic");
  needs.page_table = needs.checked_stores || uses(module, "ferry_device_reach_load") ||
                     uses(module, "ferry_device_reach_loads") || uses(module, "ferry_device_reach_field");
  needs.mirror |= needs.page_table;
  needs.stops = uses(module, "ferry_device_exit");
  // A lane must not wait for one that has stopped, nor use what that one has left unwritten.
  for (const char* name : {"ferry_device_barrier", "ferry_device_pause"}) {
    if (needs.stops && uses(module, name)) module.getFunction(name)->setName(llvm::Twine(name) + "_or_exit");
  }

  const bool has_few_items = job.kernel.recipe.most_items <= INT32_MAX;
  llvm::IRBuilder<> builder(module.getContext());
  if (llvm::Function* item = module.getFunction("ferry_device_item")) {
    // States are in shared memory, which is taken from the cache.
    const bool is_short = has_few_items && !uses(module, "ferry_device_thread");
    builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", item));
    builder.CreateRet(
        call_device(builder, is_short ? "item_in_short_state" : "item_in_state", builder.getInt64Ty(), {}));
    link();
  }
  auto* thread =
      llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false),
                             llvm::GlobalValue::ExternalLinkage, "ferry_thread", module);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", thread));
  call_device(builder, "run", builder.getVoidTy(),
              {thread->getArg(0), builder.getInt1(uses(module, "ferry_device_thread")),
               builder.getInt1(uses(module, "ferry_device_short_state")), builder.getInt1(needs.heap),
               builder.getInt1(needs.stack_margin != 0), builder.getInt1(job.kernel.lanes > 1),
               builder.getInt1(has_few_items)});
  builder.CreateRetVoid();
  link();

  for (llvm::Function& function : module) normalise(function, "");
  for (llvm::Function* inlined : {job.item, thread}) inlined->addFnAttr(llvm::Attribute::AlwaysInline);
  for (const char* name : {"ferry_device_reach_load", "ferry_device_reach_field"}) {
    llvm::Function* check = module.getFunction(name);
    if (check == nullptr) continue;
    for (llvm::Instruction& instruction : llvm::instructions(*check)) {
      if (llvm::isa<llvm::LoadInst>(instruction)) {
        instruction.setMetadata(llvm::LLVMContext::MD_invariant_load,
                                llvm::MDNode::get(module.getContext(), {}));
      }
    }
  }
}

}  // namespace ferry::compiler
