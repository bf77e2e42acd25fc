// The entry of libferry-compiler.so. It turns LLVM's ways of failing into exceptions.
#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/ErrorHandling.h>

#include "compiler/driver/object.hpp"
#include "compiler/driver/pipeline.hpp"
#include "compiler/ir/diagnostics.hpp"
#include "ferry/error.hpp"

namespace ferry::compiler {

/// Defined by the generated libraries.cc.
extern const Libraries embedded_libraries;

namespace {

struct FatalError {
  std::string reason;
};

template <class Work>
auto in_new_context(Work work) {
  std::string errors;
  auto context = std::make_unique<llvm::LLVMContext>();
  collect_errors(*context, errors);
  const llvm::ScopedFatalErrorHandler instead_of_aborting(
      [](void*, const char* reason, bool) { throw FatalError{reason}; });
  try {
    auto result = work(*context);
    if (errors.empty()) return result;
  } catch (const FatalError& fatal) {
    // LLVM's own frames were not unwound, so what the context holds is not fit to be destroyed.
    std::ignore = context.release();
    errors += fatal.reason;
  }
  throw Error(Cause::internal, "LLVM could not compile the code: " + errors);
}

class LlvmCompiler : public abi::Compiler {
 public:
  abi::Kernel compile(const abi::KernelRequest& request, const abi::Program& program) override {
    return in_new_context([&](llvm::LLVMContext& context) {
      return compile_kernel(context, request, program, embedded_libraries);
    });
  }

  std::string compile_unit(std::string_view bitcode) override {
    return in_new_context(
        [&](llvm::LLVMContext& context) { return compiler::compile_unit(context, bitcode); });
  }

  bool can_compile_for_gpu() const override { return !embedded_libraries.gpu_mathematics.empty(); }

  abi::ObjectDraft draft_object(const abi::ObjectRequest& request, const abi::Program& library) override {
    return in_new_context(
        [&](llvm::LLVMContext& context) { return compiler::draft_object(context, request, library); });
  }

  std::string finish_object(const abi::ObjectDraft& draft, std::string_view kernels) override {
    return in_new_context(
        [&](llvm::LLVMContext& context) { return compiler::finish_object(context, draft, kernels); });
  }
};

}  // namespace
}  // namespace ferry::compiler

extern "C" ferry::abi::Compiler* ferry_plugin() {
  static ferry::compiler::LlvmCompiler compiler;
  return &compiler;
}
