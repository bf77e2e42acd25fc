// The entry of libferry-clang.so: compiles a load's files and links them into one module.
#include <fmt/format.h>

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instruction.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/Path.h>

#include "compiler/ir/bitcode.hpp"
#include "compiler/ir/call_chains.hpp"
#include "compiler/ir/diagnostics.hpp"
#include "compiler/ir/fusion.hpp"
#include "compiler/ir/source_lines.hpp"
#include "ferry/error.hpp"
#include "frontend/clang/compile_file.hpp"
#include "frontend/clang/copies.hpp"
#include "frontend/clang/outline.hpp"
#include "frontend/clang/watched_files.hpp"
#include "interface/clang_frontend.hpp"

namespace ferry::frontend {
namespace {

bool is_c(llvm::StringRef path) { return path.ends_with(".c") || path.ends_with(".h"); }

std::vector<std::string> command_for(const std::string& clang, const std::string& path,
                                     const std::vector<std::string>& flags) {
  // Asking for remarks makes Clang keep source lines without emitting debug information.
  std::vector<std::string> command{clang,
                                   "-O2",
                                   "-fPIC",
                                   "-fexceptions",
                                   "-fno-stack-protector",
                                   "-fno-color-diagnostics",
                                   "-Qunused-arguments",
                                   "-Wno-ignored-optimization-argument",
                                   "-Rpass=ferry-lines",
                                   "-fdebug-compilation-dir=."};
  command.insert(command.end(), {"-x", is_c(path) ? "c" : "c++"});
  if (!is_c(path)) command.insert(command.end(), {"--driver-mode=g++", "-std=gnu++20"});
  for (const std::string& flag : flags) {
    const bool other_language =
        flag.starts_with("-std=") && (flag.find("++") == std::string::npos) != is_c(path);
    if (!other_language && !flag.starts_with("-l") && !flag.starts_with("-L")) command.push_back(flag);
  }
  command.push_back(path.starts_with('-') ? "./" + path : path);
  return command;
}

void reject_second_definitions(const llvm::Module& file, std::map<std::string, std::string>& defined_in) {
  for (const llvm::GlobalValue& value : file.global_values()) {
    if (!value.hasExternalLinkage() || value.isDeclaration()) continue;
    const auto [first, is_new] = defined_in.emplace(value.getName(), file.getSourceFileName());
    if (!is_new) {
      throw Error(Cause::code,
                  fmt::format("{} is defined in both {} and {}; make one of them static, or leave out a file",
                              llvm::demangle(value.getName()), first->second, file.getSourceFileName()));
    }
  }
}

void require_this_architecture(const llvm::Module& module) {
  const llvm::Triple& triple = module.getTargetTriple();
  if (triple.getArch() == llvm::Triple::x86_64 && triple.isOSLinux() && !triple.isX32()) return;
  throw Error(Cause::usage, "the flags ask for " + triple.str() + ", and ferry's code runs on x86-64 Linux");
}

/// The files form one closed library: a host function of the same name must not take the place of theirs.
void bind_locally(llvm::Module& module) {
  for (llvm::GlobalValue& value : module.global_values()) {
    if (!value.isDeclarationForLinker() && !value.hasLocalLinkage() &&
        !value.getName().starts_with("llvm.")) {
      value.setVisibility(llvm::GlobalValue::HiddenVisibility);
    }
  }
}

void name_exports(llvm::Module& module) {
  llvm::GlobalVariable* exports = module.getNamedGlobal(file_exports_name);
  exports->setLinkage(llvm::GlobalValue::ExternalLinkage);
  exports->setVisibility(llvm::GlobalValue::ProtectedVisibility);
  exports->setName(abi::exports_name);
}

std::vector<abi::Import> list_imports(const llvm::Module& module) {
  std::vector<abi::Import> imports;
  for (const llvm::GlobalValue& value : module.global_values()) {
    if (!value.isDeclaration() || value.use_empty() || value.getName().starts_with("llvm.")) continue;
    const auto* user = llvm::dyn_cast<llvm::Instruction>(*value.user_begin());
    const std::string line = user != nullptr ? compiler::source_line(*user) : "";
    imports.push_back({value.getName().str(),
                       (line.empty() ? "" : line + ": ") + llvm::demangle(value.getName()),
                       user != nullptr ? compiler::describe_callers(*user) : ""});
  }
  return imports;
}

class Frontend : public abi::ClangFrontend {
 public:
  abi::Translation translate(const std::string& clang, const std::vector<abi::SourceFile>& files,
                             const std::vector<std::string>& flags, abi::Symbols symbols) override {
    const auto watched = llvm::makeIntrusiveRefCnt<WatchedFiles>();
    const auto in_memory = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
    const auto source_files = llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(watched);
    const auto driver_files =
        llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(llvm::vfs::getRealFileSystem());
    source_files->pushOverlay(in_memory);
    driver_files->pushOverlay(in_memory);
    for (const abi::SourceFile& file : files) {
      if (file.in_memory) in_memory->addFile(file.path, 0, llvm::MemoryBuffer::getMemBufferCopy(file.text));
    }

    std::string link_errors;
    llvm::LLVMContext context;
    compiler::collect_errors(context, link_errors);
    abi::Translation translation;
    std::unique_ptr<llvm::Module> linked;
    std::map<std::string, std::string> defined_in;
    bool failed = false;
    for (const abi::SourceFile& file : files) {
      CompiledFile compiled =
          compile_file(command_for(clang, file.path, flags), driver_files, source_files, context);
      translation.warnings += compiled.diagnostics;
      failed = failed || !compiled.module;
      if (failed) continue;
      reject_second_definitions(*compiled.module, defined_in);
      llvm::append_range(translation.signatures, compiled.signatures);
      if (!linked) {
        linked = std::move(compiled.module);
      } else if (llvm::Linker::linkModules(*linked, std::move(compiled.module))) {
        throw Error(Cause::code, file.path + " cannot be linked with the files before it: " + link_errors);
      }
    }
    if (failed)
      throw Error(Cause::code,
                  "the code does not compile:\n" + llvm::StringRef(translation.warnings).rtrim().str());

    require_this_architecture(*linked);
    // LLVM would fuse what it works out from constants, whatever the processor.
    llvm::for_each(*linked, compiler::settle_fusion);
    if (symbols == abi::Symbols::hidden) bind_locally(*linked);
    name_exports(*linked);
    find_takers_of_copies(*linked, translation.signatures, symbols);
    translation.bitcode = compiler::write_bitcode(*linked);
    translation.imports = list_imports(*linked);
    translation.dependencies = watched->dependencies();
    if (symbols == abi::Symbols::hidden) translation.outline = outline(*linked, translation.signatures);
    return translation;
  }
};

}  // namespace
}  // namespace ferry::frontend

extern "C" ferry::abi::ClangFrontend* ferry_plugin() {
  static ferry::frontend::Frontend frontend;
  return &frontend;
}
