#include "compiler/openmp/serial.hpp"

#include <pthread.h>

#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/openmp/loop/libomp.hpp"
#include "compiler/openmp/loop/worksharing.hpp"
#include "format/openmp.hpp"

namespace ferry::compiler::openmp {
namespace {

using llvm::Value;

bool is_wholly_serial(llvm::Function& function) {
  return llvm::all_of(llvm::instructions(function), [](llvm::Instruction& instruction) {
    // Under an `if` clause, a region is also called directly.
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    llvm::Function* region =
        call != nullptr && call->getCalledFunction() != nullptr && is_outlined(*call->getCalledFunction())
            ? call->getCalledFunction()
            : forked_region(&instruction);
    return (construct_of(&instruction).empty() || has_serial_form(construct_of(&instruction))) &&
           (region == nullptr || is_wholly_serial(*region));
  });
}

/// A region that a function starts on libomp must use libomp too.
void keep_on_libomp(llvm::Function& function, llvm::SmallPtrSetImpl<llvm::Function*>& kept) {
  if (!kept.insert(&function).second) return;
  for (llvm::CallBase* fork : find_constructs(function, "fork")) {
    if (llvm::Function* region = forked_region(fork)) keep_on_libomp(*region, kept);
  }
}

/// Items exclude each other by a mutex, which host threads take too. libomp's lock is for files compiled
/// without `--offload`.
void add_mutex(llvm::CallBase& call) {
  llvm::Module& module = *call.getModule();
  const bool ends = construct_of(&call) == "end_critical";
  llvm::IRBuilder<> builder(ends ? &call : call.getNextNode());
  auto* type = llvm::ArrayType::get(builder.getInt64Ty(), sizeof(pthread_mutex_t) / 8);
  const std::string name = (call.getArgOperand(2)->getName() + ".ferry").str();
  Value* mutex = module.getOrInsertGlobal(name, type, [&] {
    return new llvm::GlobalVariable(module, type, false, llvm::GlobalValue::CommonLinkage,
                                    llvm::Constant::getNullValue(type), name);
  });
  call_runtime(builder, ends ? "pthread_mutex_unlock" : "pthread_mutex_lock", builder.getInt32Ty(), mutex);
}

bool is_idle_when_alone(llvm::StringRef construct) {
  return construct.starts_with("for_static_") || construct.starts_with("dispatch_") ||
         construct.contains("reduce") || construct == "barrier";
}

class Serialiser {
 public:
  explicit Serialiser(llvm::Function& function) : function_(function) {}

  void run() {
    std::vector<llvm::CallBase*> calls = find_constructs(function_);
    for (llvm::Instruction& instruction : llvm::instructions(function_)) {
      if (callee_name(&instruction) == "ferry_openmp_loop")
        calls.push_back(llvm::cast<llvm::CallBase>(&instruction));
    }
    for (llvm::CallBase* start : find_constructs(function_, "dispatch_init")) {
      const Slots slots = find_slots(*start);
      slots_[start] = slots;
      is_pending_[slots.lower] = new_variable();
    }
    for (llvm::CallBase* call : calls) add_alternative(*call);
  }

 private:
  Value* new_variable() {
    llvm::IRBuilder<> builder(&function_.getEntryBlock(), function_.getEntryBlock().begin());
    return builder.CreateAlloca(builder.getInt32Ty());
  }

  void add_alternative(llvm::CallBase& call) {
    llvm::IRBuilder<> builder(&call);
    Value* is_inside = ask_if_inside_item(builder);
    // Debian's libomp is built with assertions, and takes a microsecond to start a loop.
    if (is_outlined(function_) && is_idle_when_alone(construct_of(&call))) {
      Value* number = builder.CreateLoad(builder.getInt32Ty(), function_.getArg(1));
      is_inside = builder.CreateOr(is_inside,
                                   builder.CreateICmpEQ(number, builder.getInt32(abi::openmp::unannounced)));
    }
    llvm::Instruction *inside = nullptr, *outside = nullptr;
    llvm::SplitBlockAndInsertIfThenElse(is_inside, call.getIterator(), &inside, &outside);
    llvm::BasicBlock* after = call.getParent();
    call.moveBefore(outside->getIterator());
    builder.SetInsertPoint(inside);
    Value* result = write_alternative(call, builder);
    if (call.use_empty()) return;
    llvm::PHINode* either = llvm::IRBuilder<>(after, after->begin()).CreatePHI(call.getType(), 2);
    call.replaceAllUsesWith(either);
    either->addIncoming(result, inside->getParent());
    either->addIncoming(&call, outside->getParent());
  }

  Value* write_alternative(llvm::CallBase& call, llvm::IRBuilder<>& builder) {
    const llvm::StringRef name = construct_of(&call);
    if (name.empty()) return builder.getInt64(abi::openmp::as_written);
    if (llvm::Function* region = forked_region(&call)) {
      Value* zero = new_variable();
      builder.CreateStore(builder.getInt32(0), zero);
      llvm::SmallVector<Value*> arguments{zero, zero};
      llvm::append_range(arguments, llvm::drop_begin(call.args(), first_captured));
      builder.CreateCall(region, arguments);
    } else if (name.starts_with("for_static_init")) {
      const Slots slots = find_slots(call);
      llvm::Type* type = call.getArgOperand(call.arg_size() - 1)->getType();
      Value* span =
          builder.CreateSub(builder.CreateLoad(type, slots.upper), builder.CreateLoad(type, slots.lower));
      builder.CreateStore(builder.CreateAdd(span, llvm::ConstantInt::get(type, 1)), slots.stride);
      builder.CreateStore(builder.getInt32(1), slots.is_last);
    } else if (name.starts_with("dispatch_init")) {
      const Slots slots = slots_.lookup(&call);
      builder.CreateStore(call.getArgOperand(3), slots.lower);
      builder.CreateStore(call.getArgOperand(4), slots.upper);
      builder.CreateStore(builder.getInt32(1), slots.is_last);
      builder.CreateStore(builder.getInt32(1), is_pending_.lookup(slots.lower));
    } else if (name.starts_with("dispatch_next")) {
      Value* flag = is_pending_.lookup(call.getArgOperand(3));
      Value* was_pending = builder.CreateLoad(builder.getInt32Ty(), flag);
      builder.CreateStore(builder.getInt32(0), flag);
      return was_pending;
    } else if (name == "flush") {
      builder.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent);
    } else if (name == "masked") {
      return builder.CreateZExt(builder.CreateIsNull(call.getArgOperand(2)), call.getType());
    }
    // For `reduce`, 1 means to combine without atomics. For `single` and `master`, it means this thread.
    return builder.getInt32(name == "global_thread_num" ? 0 : 1);
  }

  llvm::Function& function_;
  llvm::DenseMap<Value*, Slots> slots_;
  llvm::DenseMap<Value*, Value*> is_pending_;
};

}  // namespace

Value* ask_if_inside_item(llvm::IRBuilder<>& builder) {
  llvm::CallInst* call = call_runtime(builder, "ferry_inside_item", builder.getInt1Ty());
  call->addRetAttr(llvm::Attribute::ZExt);
  return call;
}

bool has_serial_form(llvm::StringRef construct) {
  construct.consume_front("end_");
  return construct.starts_with("for_static_") || construct.starts_with("dispatch_init") ||
         construct.starts_with("dispatch_next") ||
         llvm::is_contained({"barrier", "copyprivate", "critical", "critical_with_hint", "dispatch_deinit",
                             "flush", "fork_call", "fork_teams", "global_thread_num", "masked", "master",
                             "push_num_teams", "push_num_threads", "push_proc_bind", "reduce",
                             "reduce_nowait", "serialized_parallel", "single"},
                            construct);
}

void add_serial_forms(llvm::Module& module) {
  llvm::SmallPtrSet<llvm::Function*, 8> kept;
  for (llvm::Function& function : module) {
    if (!is_wholly_serial(function)) keep_on_libomp(function, kept);
  }
  for (llvm::Function& function : module) {
    for (llvm::CallBase* call : find_constructs(function)) {
      if (construct_of(call).contains("critical")) add_mutex(*call);
    }
    if (!kept.contains(&function)) Serialiser(function).run();
  }
}

}  // namespace ferry::compiler::openmp
