#include "compiler/item/job.hpp"

namespace ferry::compiler {

void Job::observe(llvm::StringRef stage, const llvm::Module& shown) const {
  if (!request.observe_stage) return;
  std::string text;
  llvm::raw_string_ostream stream(text);
  shown.print(stream, nullptr);
  request.observe_stage(stage.str() + ".ll", text);
}

}  // namespace ferry::compiler
