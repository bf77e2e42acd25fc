// Compiles a file of items as the vectoriser would receive it, and natively for comparison.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "vectoriser/inputs/columns.h"

namespace ferry::test {

using RangeFunction = std::function<void(long begin, long end, const columns*)>;

struct Processor {
  const char* name;
  bool is_available;
  const char* generated_for = name;  // another name runs this processor's choices on an older one
};

Processor sse2();
Processor avx2();
Processor avx512();

struct Kernel {
  unsigned lanes;
  std::string note;
  std::string assembly;
};

class Program {
 public:
  /// Neither compilation fuses or reorders arithmetic, so results agree exactly unless libm is used.
  explicit Program(const std::filesystem::path& source);
  static Program from_text(const std::string& c_source);

  Kernel compile(const std::string& item, Processor processor,
                 std::optional<unsigned> lanes = std::nullopt) const;
  static RangeFunction load(const Kernel& kernel);
  /// Much quicker than one at a time.
  static std::vector<RangeFunction> load_all(const std::vector<Kernel>& kernels);
  RangeFunction native(const std::string& item) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace ferry::test
