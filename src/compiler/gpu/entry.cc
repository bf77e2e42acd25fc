#include "compiler/gpu/entry.hpp"

#include <fmt/format.h>

#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/Constants.h>
#include <llvm/Support/SourceMgr.h>

#include "compiler/ir/bitcode.hpp"
#include "ferry/error.hpp"
#include "format/thread_state.hpp"
#include "format/windows.hpp"

namespace ferry::compiler {
namespace {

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

}  // namespace

void link_primitives(const Job& job, llvm::Module& module, const char* primitives,
                     llvm::FunctionType* kernel) {
  const std::string source =
      fmt::format(fmt::runtime(primitives), fmt::arg("block_threads", abi::block_threads),
                  fmt::arg("parameter_words", sizeof(abi::Items) / 8 + job.words.size()),
                  fmt::arg("state_size", llvm::alignTo(sizeof(abi::ThreadState), 8)));
  llvm::SMDiagnostic problem;
  std::unique_ptr<llvm::Module> parsed = llvm::parseAssemblyString(source, problem, module.getContext());
  if (!parsed) throw Error(Cause::internal, problem.getMessage().str());
  module.getOrInsertFunction(abi::kernel_name, kernel);
  link_needed(module, std::move(parsed));
}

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

}  // namespace ferry::compiler
