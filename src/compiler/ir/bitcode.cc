#include "compiler/ir/bitcode.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Object/IRObjectFile.h>

#include "ferry/error.hpp"

namespace ferry::compiler {
namespace {

void require(llvm::Error problem) {
  if (problem)
    throw Error(Cause::environment, "cannot read embedded IR: " + llvm::toString(std::move(problem)));
}

std::unique_ptr<llvm::Module> require(llvm::Expected<std::unique_ptr<llvm::Module>> module) {
  require(module.takeError());
  return std::move(*module);
}

}  // namespace

std::string write_bitcode(const llvm::Module& module) {
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(module, stream);
  return bitcode;
}

std::unique_ptr<llvm::Module> read_bitcode(llvm::StringRef bitcode, llvm::LLVMContext& context) {
  return require(llvm::parseBitcodeFile({bitcode, "unit"}, context));
}

std::unique_ptr<llvm::Module> read_bitcode_lazily(llvm::StringRef bitcode, llvm::LLVMContext& context) {
  return require(llvm::getLazyBitcodeModule({bitcode, "unit"}, context));
}

llvm::StringSet<> defined_names(llvm::StringRef bitcode) {
  llvm::Expected<llvm::object::IRSymtabFile> file = llvm::object::readIRSymtab({bitcode, "unit"});
  require(file.takeError());
  llvm::StringSet<> names;
  for (const llvm::irsymtab::Symbol& symbol : file->TheReader.symbols()) {
    if (symbol.isGlobal() && !symbol.isUndefined()) names.insert(symbol.getIRName());
  }
  return names;
}

bool declares_any(const llvm::Module& module, const llvm::StringSet<>& names) {
  return llvm::any_of(module.global_objects(), [&](const llvm::GlobalObject& object) {
    return object.isDeclaration() && names.contains(object.getName());
  });
}

void link_needed(llvm::Module& into, std::unique_ptr<llvm::Module> library) {
  require(library->materializeMetadata());
  library->setTargetTriple(into.getTargetTriple());
  library->setDataLayout(into.getDataLayout());
  library->setModuleInlineAsm("");
  // Flags of files compiled apart can conflict, and none of them concerns a kernel.
  for (llvm::NamedMDNode& node : llvm::make_early_inc_range(library->named_metadata())) {
    if (node.getName() != "llvm.dbg.cu") node.eraseFromParent();
  }
  for (llvm::GlobalVariable& variable : llvm::make_early_inc_range(library->globals())) {
    if (variable.hasAppendingLinkage()) variable.eraseFromParent();
  }
  for (llvm::GlobalObject& object : library->global_objects()) object.setComdat(nullptr);
  if (llvm::Linker::linkModules(into, std::move(library), llvm::Linker::LinkOnlyNeeded)) {
    throw Error(Cause::internal, "LLVM could not link the kernel");
  }
}

}  // namespace ferry::compiler
