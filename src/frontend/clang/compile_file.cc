#include "frontend/clang/compile_file.hpp"

#include <clang/AST/DeclCXX.h>
#include <clang/AST/GlobalDecl.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

#include "frontend/clang/body.hpp"
#include "frontend/clang/describe.hpp"

namespace ferry::frontend {
namespace {

/// The file's own functions, static ones too, and any that a header of the user's defines for all files.
void find_functions(const clang::DeclContext& scope, std::vector<const clang::FunctionDecl*>& found) {
  const clang::SourceManager& sources = scope.getParentASTContext().getSourceManager();
  for (const clang::Decl* declaration : scope.decls()) {
    if (declaration->isInvalidDecl() || sources.isInSystemHeader(declaration->getLocation())) continue;
    if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl, clang::CXXRecordDecl>(declaration)) {
      find_functions(*llvm::cast<clang::DeclContext>(declaration), found);
    }
    const auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
    if (function == nullptr || !function->doesThisDeclarationHaveABody() || function->isTemplated() ||
        function->isCXXInstanceMember() || function->isConsteval() || function->isMain() ||
        function->isMultiVersion() || function->getIdentifier() == nullptr) {
      continue;
    }
    if (sources.isInMainFile(function->getLocation()) ||
        (function->isExternallyVisible() && !function->isInlined())) {
      found.push_back(function);
    }
  }
}

/// Runs before the code generator finishes, while it can still be asked for functions that nothing calls.
class Exporter : public clang::ASTConsumer {
 public:
  Exporter(clang::CodeGenerator& generator, std::vector<abi::Signature>& signatures)
      : generator_(generator), signatures_(signatures) {}

  void HandleTranslationUnit(clang::ASTContext& context) override {
    if (context.getDiagnostics().hasErrorOccurred()) return;
    std::vector<const clang::FunctionDecl*> declarations;
    find_functions(*context.getTranslationUnitDecl(), declarations);

    llvm::Module& module = *generator_.GetModule();
    auto* pointer = llvm::PointerType::get(module.getContext(), 0);
    std::vector<llvm::Constant*> exports;
    for (const clang::FunctionDecl* declaration : declarations) {
      // A C inline definition makes no symbol, so there is nothing to call.
      if (context.GetGVALinkageForFunction(declaration) == clang::GVA_AvailableExternally) continue;
      auto* function = llvm::dyn_cast<llvm::Function>(generator_.GetAddrOfGlobal(declaration, true));
      if (function == nullptr) continue;
      const abi::Signature& signature = signatures_.emplace_back(describe(*declaration));
      exports.push_back(function);
      exports.push_back(can_have_body(*declaration)
                            ? define_body(generator_, *declaration, *function, signature)
                            : llvm::Constant::getNullValue(pointer));
    }
    auto* type = llvm::ArrayType::get(pointer, exports.size());
    module.insertGlobalVariable(new llvm::GlobalVariable(type, true, llvm::GlobalValue::AppendingLinkage,
                                                         llvm::ConstantArray::get(type, exports),
                                                         file_exports_name));
  }

 private:
  clang::CodeGenerator& generator_;
  std::vector<abi::Signature>& signatures_;
};

class Action : public clang::ASTFrontendAction {
 public:
  Action(llvm::LLVMContext& context, CompiledFile& result) : context_(context), result_(result) {}

 protected:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file) override {
    std::unique_ptr<clang::CodeGenerator> generator(clang::CreateLLVMCodeGen(
        compiler.getDiagnostics(), file, compiler.getVirtualFileSystemPtr(), compiler.getHeaderSearchOpts(),
        compiler.getPreprocessorOpts(), compiler.getCodeGenOpts(), context_));
    generator_ = generator.get();
    std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
    consumers.push_back(std::make_unique<Exporter>(*generator, result_.signatures));
    consumers.push_back(std::move(generator));
    return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
  }

  void EndSourceFileAction() override {
    if (generator_ == nullptr || getCompilerInstance().getDiagnostics().hasErrorOccurred()) return;
    result_.module = std::unique_ptr<llvm::Module>(generator_->ReleaseModule());
  }

 private:
  llvm::LLVMContext& context_;
  CompiledFile& result_;
  clang::CodeGenerator* generator_ = nullptr;
};

}  // namespace

CompiledFile compile_file(const std::vector<std::string>& command,
                          const llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem>& driver_files,
                          const llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem>& source_files,
                          llvm::LLVMContext& context) {
  CompiledFile result;
  llvm::raw_string_ostream messages(result.diagnostics);
  clang::DiagnosticOptions driver_options;
  clang::TextDiagnosticPrinter driver_printer(messages, driver_options);
  clang::CreateInvocationOptions options;
  options.Diags =
      clang::CompilerInstance::createDiagnostics(*driver_files, driver_options, &driver_printer, false);
  options.VFS = driver_files;

  std::vector<const char*> words;
  words.reserve(command.size());
  for (const std::string& word : command) words.push_back(word.c_str());
  std::shared_ptr<clang::CompilerInvocation> invocation = clang::createInvocation(words, options);
  if (!invocation || options.Diags->hasErrorOccurred()) return result;
  invocation->getFrontendOpts().DisableFree = false;
  invocation->getCodeGenOpts().DisableFree = false;

  clang::TextDiagnosticPrinter printer(messages, invocation->getDiagnosticOpts());
  clang::CompilerInstance compiler(invocation);
  compiler.setVirtualFileSystem(source_files);
  compiler.createDiagnostics(&printer, false);
  compiler.setVerboseOutputStream(messages);
  Action action(context, result);
  compiler.ExecuteAction(action);
  return result;
}

}  // namespace ferry::frontend
