// The runtime's view of the Lua front end, which is a plugin because it needs LuaJIT and LLVM.
#pragma once

#include "runtime/load/source.hpp"

namespace ferry::runtime {

class LuaFrontend {
 public:
  virtual ~LuaFrontend() = default;

  /// Runs the files in order, in one new state.
  virtual std::shared_ptr<Source> load(const std::vector<SourceFile>& files) = 0;
  /// See translate_source.
  virtual Standalone translate(const std::vector<SourceFile>& files,
                               const std::vector<std::string>& functions) = 0;
};

}  // namespace ferry::runtime
