#include "compiler/ir/diagnostics.hpp"

#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LLVMContext.h>

namespace ferry::compiler {
namespace {

struct CollectErrors : llvm::DiagnosticHandler {
  explicit CollectErrors(std::string& errors) : errors(errors) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo& diagnostic) override {
    if (diagnostic.getSeverity() == llvm::DS_Error) {
      llvm::raw_string_ostream stream(errors);
      llvm::DiagnosticPrinterRawOStream printer(stream);
      diagnostic.print(printer);
      stream << '\n';
    }
    return true;
  }

  std::string& errors;
};

}  // namespace

void collect_errors(llvm::LLVMContext& context, std::string& errors) {
  context.setDiagnosticHandler(std::make_unique<CollectErrors>(errors));
}

}  // namespace ferry::compiler
