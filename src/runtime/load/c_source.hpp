#pragma once

#include "runtime/load/source.hpp"

namespace ferry::runtime {

/// load_source, for C and C++ files.
std::shared_ptr<Source> load_c_source(const std::vector<SourceFile>& files,
                                      const std::vector<std::string>& flags);

/// The same for translate_source.
Standalone translate_c_source(const std::vector<SourceFile>& files, const std::vector<std::string>& flags,
                              const std::vector<std::string>& functions);

}  // namespace ferry::runtime
