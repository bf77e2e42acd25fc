#pragma once

#include <string>

namespace ferry::abi {

struct SourceFile {
  std::string path;  // its ending gives the language
  bool in_memory = false;
  std::string text;  // when in memory

  void serialize(auto& archive) { archive(path, in_memory, text); }
};

}  // namespace ferry::abi
