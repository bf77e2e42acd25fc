// The runtime's view of the C and C++ front end, which it loads only when the cache has no copy of a load.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/unit.hpp"
#include "interface/signature.hpp"
#include "interface/source_file.hpp"

namespace ferry::abi {

/// An external array of pointers in the module: each signature's function, then its body or null.
inline constexpr const char* exports_name = "ferry_exports";

/// A path that Clang looked at. The translation holds for as long as each gives the same answer.
struct Dependency {
  enum State : std::uint8_t { missing, present, read };

  std::string path;
  State state = missing;
  std::string contents;  // if read
};

/// A function or variable that the files use but do not define.
struct Import {
  std::string symbol;
  std::string description;  // its name in the source, and a line that uses it
  std::string callers;      // a line of text for each function on a way to that line, innermost first

  void serialize(auto& archive) { archive(symbol, description, callers); }
};

/// What it takes to register a module as a unit before it has native code (runtime/load/stand_in.hpp).
struct Outline {
  struct Symbol {
    enum Kind : std::uint8_t { unplaced, function, constant, import };

    Kind kind = unplaced;
    std::uint64_t offset = 0;  // of a constant
    std::string name;          // of an import

    void serialize(auto& archive) { archive(kind, offset, name); }
  };

  std::string bitcode;  // the unit's
  Hash hash;
  std::vector<Symbol> symbols;
  std::vector<std::optional<std::uint32_t>> exports;  // the symbol of each
  std::string constants;                              // to be placed at the start of a page

  void serialize(auto& archive) { archive(bitcode, hash, symbols, exports, constants); }
};

struct Translation {
  std::string bitcode;
  std::optional<Outline> outline;  // if the module is closed and has no state
  std::vector<Signature> signatures;
  std::vector<Import> imports;
  std::vector<Dependency> dependencies;
  std::string warnings;
};

enum class Symbols : std::uint8_t {
  hidden,     // the files form one closed library
  as_written  // they become part of a program
};

class ClangFrontend {
 public:
  virtual ~ClangFrontend() = default;

  /// A compile error is a ferry::Error with Clang's own diagnostics. `clang` is the path of the
  /// executable, beside which its headers lie.
  virtual Translation translate(const std::string& clang, const std::vector<SourceFile>& files,
                                const std::vector<std::string>& flags, Symbols symbols) = 0;
};

}  // namespace ferry::abi
