#include "vectoriser/program.hpp"

#include <dlfcn.h>

#include <fstream>

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include "compiler/cpu/kernel_loop.hpp"
#include "compiler/ir/passes.hpp"

namespace ferry::test {
namespace {

class TemporaryFile {
 public:
  explicit TemporaryFile(const char* extension, const std::string& text = "") {
    llvm::SmallString<128> name;
    if (const auto error = llvm::sys::fs::createTemporaryFile("ferry", extension, name)) {
      throw std::system_error(error);
    }
    path_ = name.str();
    remover_.setFile(path_);
    std::ofstream(path_) << text;
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  llvm::FileRemover remover_;
};

void clang(const std::string& input, const TemporaryFile& output, std::vector<llvm::StringRef> arguments) {
  const bool is_cxx = input.ends_with(".cc");
  arguments.insert(arguments.begin(),
                   {CLANG, is_cxx ? "-std=c++20" : "-std=gnu17", "-w", "-fPIC", "-ffp-contract=off",
                    "-fno-math-errno", "-I", INPUTS, input, "-o", output.path()});
  if (llvm::sys::ExecuteAndWait(CLANG, arguments) != 0) throw std::runtime_error("cannot compile " + input);
}

/// It stays loaded, so that no later library gets its identity.
void* load_library(const std::string& input) {
  const TemporaryFile library("so");
  clang(input, library, {"-shared", "-lmvec", "-lm", "-lstdc++"});
  void* handle = dlopen(library.path().c_str(), RTLD_NOW);
  if (handle == nullptr) throw std::runtime_error(dlerror());
  return handle;
}

std::unique_ptr<llvm::TargetMachine> make_machine(const llvm::Triple& triple, const char* processor) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmParser();
  llvm::InitializeNativeTargetAsmPrinter();
  std::string problem;
  return std::unique_ptr<llvm::TargetMachine>(
      llvm::TargetRegistry::lookupTarget(triple, problem)
          ->createTargetMachine(triple, processor, "", {}, llvm::Reloc::PIC_));
}

void keep_only(llvm::Module& module, const llvm::Function& item) {
  for (llvm::Function& function : module) {
    for (const char* attribute : {"target-cpu", "target-features", "tune-cpu", "min-legal-vector-width"}) {
      function.removeFnAttr(attribute);
    }
    if (function.isDeclaration() || &function == &item) continue;
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
    function.setComdat(nullptr);
  }
}

/// Renames all that the text defines.
std::string with_suffix(llvm::StringRef assembly, std::size_t number) {
  const auto is_in_name = [](char letter) { return llvm::isAlnum(letter) || letter == '_' || letter == '.'; };
  llvm::StringSet<> labels;
  for (const llvm::StringRef line : llvm::split(assembly, '\n')) {
    const llvm::StringRef name = line.take_while(is_in_name);
    if (line.drop_front(name.size()).starts_with(":")) labels.insert(name);
  }
  std::string renamed;
  while (!assembly.empty()) {
    const llvm::StringRef word =
        assembly.take_front(std::max<std::size_t>(assembly.take_while(is_in_name).size(), 1));
    renamed += word;
    if (labels.contains(word)) renamed += "_" + std::to_string(number);
    assembly = assembly.drop_front(word.size());
  }
  return renamed;
}

}  // namespace

Processor sse2() { return {"x86-64", true}; }
Processor avx2() { return {"x86-64-v3", __builtin_cpu_supports("x86-64-v3") != 0}; }
Processor avx512() { return {"x86-64-v4", __builtin_cpu_supports("x86-64-v4") != 0}; }

struct Program::State {
  TemporaryFile bitcode{"bc"};
  void* native_library = nullptr;
};

Program::Program(const std::filesystem::path& source) : state_(std::make_shared<State>()) {
  clang(source, state_->bitcode,
        {"-c", "-emit-llvm", "-O2", "-gline-tables-only", "-Xclang", "-disable-llvm-passes"});
  state_->native_library = load_library(source);
}

Program Program::from_text(const std::string& c_source) {
  return Program(TemporaryFile("c", c_source).path());
}

Kernel Program::compile(const std::string& item, Processor processor, std::optional<unsigned> lanes) const {
  llvm::LLVMContext context;
  llvm::SMDiagnostic problem;
  const std::unique_ptr<llvm::Module> module = llvm::parseIRFile(state_->bitcode.path(), problem, context);
  const std::unique_ptr<llvm::TargetMachine> machine =
      make_machine(module->getTargetTriple(), processor.name);
  llvm::Function* function = module->getFunction(item);
  if (function == nullptr) throw std::runtime_error("no item is named " + item);
  keep_only(*module, *function);
  compiler::run_passes(*module, *machine, "globaldce,default<O2>");

  compiler::PassLog log;
  const compiler::KernelLoop loop = compiler::build_kernel_loop(*function, *machine, log, lanes);
  loop.function->setName("kernel");
  if (llvm::verifyModule(*module, &llvm::errs())) throw std::runtime_error("the kernel is not valid IR");
  llvm::StripDebugInfo(*module);

  llvm::SmallString<0> assembly;
  llvm::raw_svector_ostream stream(assembly);
  llvm::legacy::PassManager passes;
  const auto generator = make_machine(module->getTargetTriple(), processor.generated_for);
  generator->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::AssemblyFile);
  passes.run(*module);
  return {.lanes = loop.lanes, .note = loop.note, .assembly = assembly.str().str()};
}

RangeFunction Program::load(const Kernel& kernel) {
  void* library = load_library(TemporaryFile("s", kernel.assembly).path());
  return reinterpret_cast<void (*)(long, long, const columns*)>(dlsym(library, "kernel"));
}

std::vector<RangeFunction> Program::load_all(const std::vector<Kernel>& kernels) {
  // The assembler reads them as one file, so each label gets its kernel's number.
  std::string assembly;
  for (const auto [index, kernel] : llvm::enumerate(kernels)) assembly += with_suffix(kernel.assembly, index);
  void* library = load_library(TemporaryFile("s", assembly).path());
  std::vector<RangeFunction> functions;
  for (std::size_t index = 0; index < kernels.size(); ++index) {
    void* entry = dlsym(library, ("kernel_" + std::to_string(index)).c_str());
    functions.emplace_back(reinterpret_cast<void (*)(long, long, const columns*)>(entry));
  }
  return functions;
}

RangeFunction Program::native(const std::string& item) const {
  auto* function =
      reinterpret_cast<void (*)(long, const columns*)>(dlsym(state_->native_library, item.c_str()));
  return [function](long begin, long end, const columns* data) {
    for (long index = begin; index < end; ++index) function(index, data);
  };
}

}  // namespace ferry::test
