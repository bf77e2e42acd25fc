#include "compiler/gpu/nvptx/primitives.hpp"

#include "compiler/gpu/entry.hpp"

namespace ferry::compiler {
namespace {

constexpr const char* ptx_primitives = R"(
@states = internal addrspace(3) global [{block_threads} x [{state_size} x i8]] undef, align 16
@short_states = internal addrspace(3) global [{block_threads} x i32] undef
@tile_memory = external addrspace(3) global [0 x i8], align 16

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
define ptr addrspace(3) @ferry_device_tile_memory() alwaysinline {{
  ret ptr addrspace(3) @tile_memory
}}
define void @ferry_device_barrier() alwaysinline convergent {{
  call void asm sideeffect "barrier.sync 0;", "~{{memory}}"() convergent
  ret void
}}
define i32 @ferry_device_count_at_barrier() alwaysinline convergent {{
  %count = call i32 asm sideeffect "barrier.red.popc.u32 $0, 0, 1;", "=r,~{{memory}}"() convergent
  ret i32 %count
}}
define i32 @ferry_device_threads_here() alwaysinline convergent {{
  %threads = call i32 @llvm.nvvm.activemask()
  ret i32 %threads
}}
define i1 @ferry_device_any_thread(i32 %threads, i1 zeroext %own) alwaysinline convergent {{
  %any = call i1 @llvm.nvvm.vote.any.sync(i32 %threads, i1 %own)
  ret i1 %any
}}
define void @ferry_device_pause() alwaysinline {{
  call void @llvm.nvvm.nanosleep(i32 100)
  ret void
}}
declare void @ferry_thread(ptr)
)";

}  // namespace

void link_ptx_primitives(Job& job) {
  llvm::Module& module = job.module;
  link_primitives(job, module, ptx_primitives, module.getFunction("ferry_thread")->getFunctionType());
  define_constants(module, job.target.address_spaces().constant);
  llvm::Function& kernel = *module.getFunction(abi::kernel_name);
  if (job.wants_many_registers) kernel.addFnAttr("nvvm.minctasm", "2");  // so, up to 128
}

}  // namespace ferry::compiler
