// Functions loaded from files, in whichever language. ferry::Module and the commands rest on this.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ferry/loop.hpp"
#include "interface/signature.hpp"
#include "interface/source_file.hpp"

namespace ferry::runtime {

struct LoadedFunction {
  abi::Signature signature;
  void* address = nullptr;  // native code, callable with the signature
  /// Calls the function on one column for each parameter, then one for the result if it has one.
  /// If the signature is unmappable, this is null or takes the pointer parameters only as Column::address.
  detail::Body body = nullptr;
  /// Does what `body` does in the language's own interpreter, if it has one.
  std::function<void(void* const* elements)> interpret;
  /// What it can reach that no device runs, each with file, line, callers and remedy.
  std::vector<std::string> refusals;
};

/// The code and globals of one load. They last as long as the object.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  virtual std::vector<std::string> function_names() const = 0;
  /// The headers, modules and data that loading it read.
  virtual std::vector<std::string> files_read() const = 0;

  /// Every overload of that name. A language without declared types takes them from `wanted`, which is
  /// the result and then the parameters, or empty if the caller has no preference.
  virtual std::vector<LoadedFunction> overloads(std::string_view name,
                                                std::span<const detail::Shape> wanted) = 0;
};

using abi::SourceFile;

/// -ffp-contract=, and the flags that describe the processor, such as -march= and -mfma.
bool is_arithmetic_flag(std::string_view flag);

/// Compiles the files, or takes them from the cache, and runs their global initialisers.
/// `flags` are a compiler's: -I, -D, -U, -std=, -L, -l and the arithmetic ones, each as one word.
std::shared_ptr<Source> load_source(const std::vector<SourceFile>& files,
                                    const std::vector<std::string>& flags);

/// Code for another process: a module whose exports (interface/clang_frontend.hpp) match the signatures.
struct Standalone {
  std::string bitcode;
  std::vector<abi::Signature> signatures;
  std::vector<std::uint32_t> named;  // the signature of each function that was asked for
  std::vector<std::string> refusals;
  std::vector<std::string> files_read;
};

/// Compiles the files for `ferry build`, with any flags that Clang takes. Lua files run, and the code holds
/// their data as they leave it.
Standalone translate_source(const std::vector<SourceFile>& files, const std::vector<std::string>& flags,
                            const std::vector<std::string>& functions);

/// The one function of that name, and of that shape if `wanted` is given. Otherwise the error suggests the
/// nearest name or lists the overloads.
LoadedFunction find_function(Source& source, std::string_view name,
                             std::span<const detail::Shape> wanted = {});

}  // namespace ferry::runtime
