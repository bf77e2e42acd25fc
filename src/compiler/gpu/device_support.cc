#include "compiler/gpu/device_support.hpp"

#include <fmt/format.h>

#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/SourceMgr.h>

#include "compiler/gpu/legalise/mathematics.hpp"
#include "compiler/gpu/stops/device_calls.hpp"
#include "compiler/gpu/tune/sine_pairs.hpp"
#include "compiler/ir/address_spaces.hpp"
#include "compiler/ir/bitcode.hpp"
#include "compiler/ir/normalise.hpp"
#include "ferry/error.hpp"
#include "format/thread_state.hpp"
#include "format/windows.hpp"

namespace ferry::compiler {
namespace {

constexpr const char* ptx_primitives = R"(
@states = internal addrspace(3) global [{block_threads} x [{state_size} x i8]] undef, align 16
@short_states = internal addrspace(3) global [{block_threads} x i32] undef

define ptx_kernel void @ferry_kernel(ptr byval([{parameter_words} x i64]) align 8 %items)
    "nvvm.maxntid"="{block_threads}" {{
  call void @ferry_thread(ptr %items)
  ret void
}}
define i64 @ferry_device_thread_number() alwaysinline {{
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %wide_block = zext i32 %block to i64
  %wide_thread = zext i32 %thread to i64
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %wide_size = zext i32 %size to i64
  %first = mul nuw nsw i64 %wide_block, %wide_size
  %number = add nuw nsw i64 %first, %wide_thread
  ret i64 %number
}}
define ptr @ferry_device_thread() alwaysinline {{
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %state = getelementptr [{state_size} x i8], ptr addrspace(3) @states, i32 %thread
  %generic = addrspacecast ptr addrspace(3) %state to ptr
  ret ptr %generic
}}
define ptr @ferry_device_short_state() alwaysinline {{
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %state = getelementptr i32, ptr addrspace(3) @short_states, i32 %thread
  %generic = addrspacecast ptr addrspace(3) %state to ptr
  ret ptr %generic
}}
define zeroext i1 @ferry_device_is_local(ptr %pointer) alwaysinline {{
  %local = call i1 @llvm.nvvm.isspacep.local(ptr %pointer)
  %shared = call i1 @llvm.nvvm.isspacep.shared(ptr %pointer)
  %own = or i1 %local, %shared
  ret i1 %own
}}
define void @ferry_device_prefetch(ptr %pointer) alwaysinline {{
  %global = addrspacecast ptr %pointer to ptr addrspace(1)
  call void asm sideeffect "prefetch.global.L2 [$0];", "l"(ptr addrspace(1) %global) memory(inaccessiblemem: write)
  ret void
}}
define void @ferry_device_exit() noreturn alwaysinline {{
  call void @llvm.nvvm.exit()
  unreachable
}}
declare void @ferry_thread(ptr)
)";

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
define void @ferry_device_exit() noreturn {{
  %address = call i64 @own_word(i64 3)
  %exit = inttoptr i64 %address to ptr
  call void %exit()
  unreachable
}}
declare void @ferry_thread(ptr)
)";

bool uses(const llvm::Module& module, llvm::StringRef name) {
  const llvm::Function* function = module.getFunction(name);
  return function != nullptr && !function->use_empty();
}

void link_primitives(const Job& job, llvm::Module& module, const char* text, llvm::FunctionType* kernel) {
  const std::string source =
      fmt::format(fmt::runtime(text), fmt::arg("block_threads", abi::block_threads),
                  fmt::arg("parameter_words", sizeof(abi::Items) / 8 + job.words.size()),
                  fmt::arg("state_size", llvm::alignTo(sizeof(abi::ThreadState), 8)));
  llvm::SMDiagnostic problem;
  std::unique_ptr<llvm::Module> primitives = llvm::parseAssemblyString(source, problem, module.getContext());
  if (!primitives) throw Error(Cause::internal, problem.getMessage().str());
  module.getOrInsertFunction(abi::kernel_name, kernel);
  link_needed(module, std::move(primitives));
}

void define_constant(llvm::Module& module, const char* name, std::size_t bytes, unsigned address_space) {
  auto* type = llvm::ArrayType::get(llvm::Type::getInt64Ty(module.getContext()), bytes / 8);
  auto* declared = llvm::cast<llvm::GlobalVariable>(module.getOrInsertGlobal(name, type));
  auto* defined = new llvm::GlobalVariable(module, type, true, llvm::GlobalValue::ExternalLinkage,
                                           llvm::Constant::getNullValue(type), "", nullptr,
                                           llvm::GlobalValue::NotThreadLocal, address_space, true);
  defined->takeName(declared);
  defined->setAlignment(llvm::Align(16));
  if (address_space == 0) defined->setSection(".data");
  defined->setVisibility(llvm::GlobalValue::ProtectedVisibility);
  declared->replaceAllUsesWith(
      llvm::ConstantExpr::getPointerBitCastOrAddrSpaceCast(defined, declared->getType()));
  declared->eraseFromParent();
}

/// What the host fills in.
void define_constants(llvm::Module& module, unsigned address_space) {
  define_constant(module, abi::launch_block_name, sizeof(abi::LaunchBlock), address_space);
  if (module.getNamedGlobal(abi::windows_name) != nullptr)
    define_constant(module, abi::windows_name, sizeof(abi::Windows), address_space);
}

void keep_only_exports(llvm::Module& module) {
  for (llvm::GlobalObject& object : module.global_objects()) {
    const llvm::StringRef name = object.getName();
    if (object.isDeclaration() || name == abi::kernel_name || name == abi::places_name ||
        name == abi::launch_block_name || name == abi::windows_name) {
      continue;
    }
    // The device's malloc must not be taken for the C library's.
    if (llvm::isa<llvm::Function>(object) && !object.hasLocalLinkage()) object.setName(name + ".device");
    object.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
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
                     uses(module, "ferry_device_reach_loads");
  needs.mirror |= needs.page_table;
  needs.stops = uses(module, "ferry_device_exit");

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
  if (llvm::Function* check = module.getFunction("ferry_device_reach_load")) {
    for (llvm::Instruction& instruction : llvm::instructions(*check)) {
      if (llvm::isa<llvm::LoadInst>(instruction)) {
        instruction.setMetadata(llvm::LLVMContext::MD_invariant_load,
                                llvm::MDNode::get(module.getContext(), {}));
      }
    }
  }
}

void finish_for_ptx(const Job& job, llvm::Module& module) {
  link_primitives(job, module, ptx_primitives, module.getFunction("ferry_thread")->getFunctionType());
  define_constants(module, constant_memory);
  llvm::Function& kernel = *module.getFunction(abi::kernel_name);
  if (job.registers == Registers::few) kernel.addFnAttr("nvvm.maxnreg", "32");
  if (job.registers == Registers::many) kernel.addFnAttr("nvvm.minctasm", "2");  // so, up to 128
  join_sine_pairs(module);
  call_libdevice(module);
  const auto is_in_libdevice = [](const llvm::Function& function) {
    return function.getName().starts_with("__nv_");
  };
  if (!job.libraries.libdevice.empty() && llvm::any_of(module, is_in_libdevice)) {
    link_needed(module, read_bitcode_lazily(job.libraries.libdevice, module.getContext()));
  }
  keep_only_exports(module);
}

void finish_for_emulation(const Job& job, llvm::Module& module) {
  llvm::IRBuilder<> types(module.getContext());
  link_primitives(job, module, emulated_primitives,
                  llvm::FunctionType::get(types.getVoidTy(), {types.getPtrTy(), types.getPtrTy()}, false));
  define_constants(module, 0);
  keep_only_exports(module);
}

}  // namespace ferry::compiler
