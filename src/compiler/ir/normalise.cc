#include "compiler/ir/normalise.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Function.h>

#include "compiler/ir/fusion.hpp"

namespace ferry::compiler {

void normalise(llvm::Function& function, llvm::StringRef source_name) {
  using llvm::Attribute;
  settle_fusion(function);
  if (function.hasOptNone()) function.removeFnAttr(Attribute::NoInline);
  for (const auto kind :
       {Attribute::OptimizeNone, Attribute::OptimizeForSize, Attribute::MinSize, Attribute::StackProtect,
        Attribute::StackProtectStrong, Attribute::StackProtectReq}) {
    function.removeFnAttr(kind);
  }
  for (const char* name : {"target-cpu", "target-features", "tune-cpu", "frame-pointer", "probe-stack",
                           "no-builtins", "instrument-function-entry", "instrument-function-entry-inlined",
                           "instrument-function-exit", "patchable-function-entry"}) {
    function.removeFnAttr(name);
  }
  function.setSection("");
  llvm::DISubprogram* lines = function.getSubprogram();
  if (lines != nullptr && lines->isDistinct() && lines->getLinkageName().empty() &&
      source_name.starts_with("_Z")) {
    lines->replaceLinkageName(llvm::MDString::get(function.getContext(), source_name));
  }
}

}  // namespace ferry::compiler
