#include "runtime/load/c_source.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "ferry/error.hpp"
#include "interface/clang_frontend.hpp"
#include "runtime/code/archive.hpp"
#include "runtime/code/library.hpp"
#include "runtime/code/toolchain.hpp"
#include "runtime/load/stand_in.hpp"

namespace ferry::runtime {
namespace {

using abi::Dependency;

/// Contents are compared, not dates, which an editor or a checkout can leave as they were.
struct Fingerprint {
  std::string path;
  Dependency::State state = Dependency::missing;
  abi::Hash contents;

  void serialize(auto& archive) { archive(path, state, contents); }

  bool holds() const {
    if (state != Dependency::read) return (access(path.c_str(), F_OK) == 0) == (state == Dependency::present);
    const std::optional<std::string> now = read_file(path);
    return now && hash_bytes(*now) == contents;
  }
};

struct Build {
  std::vector<Fingerprint> inputs;
  std::vector<abi::Signature> signatures;
  std::vector<abi::Import> imports;
  std::string warnings;
  std::optional<abi::Outline> outline;
  std::string code;  // a shared library or, with an outline, the bitcode for one

  void serialize(auto& archive) { archive(inputs, signatures, imports, warnings, outline, code); }
};

abi::Translation translate(const std::vector<SourceFile>& files, std::vector<std::string> flags,
                           abi::Symbols symbols) {
  const std::vector<std::string> own = own_compiler_flags();
  flags.insert(flags.end(), own.begin(), own.end());
  abi::Translation translation;
  auto* frontend = static_cast<abi::ClangFrontend*>(open_plugin("clang"));
  run_compilation([&] { translation = frontend->translate(find_clang(), files, flags, symbols); });
  return translation;
}

bool names_a_library(const std::vector<std::string>& flags) {
  return std::ranges::any_of(flags,
                             [](const std::string& flag) { return flag.starts_with("-l") && flag != "-lm"; });
}

Build build(const std::vector<SourceFile>& files, const std::vector<std::string>& flags) {
  std::vector<std::string> link_flags;
  std::ranges::copy_if(flags, std::back_inserter(link_flags), is_link_flag);
  const bool links_plainly = std::ranges::count(link_flags, "-lm") == std::ssize(link_flags);
  abi::Translation translation = translate(files, flags, abi::Symbols::hidden);
  Build built{
      {}, std::move(translation.signatures), std::move(translation.imports), std::move(translation.warnings)};
  if (translation.outline && links_plainly) {
    built.outline = std::move(translation.outline);
    built.code = std::move(translation.bitcode);
  } else {
    Linker linker(link_flags);
    built.code = build_library(translation.bitcode, linker);
  }
  for (const Dependency& dependency : translation.dependencies) {
    built.inputs.push_back({dependency.path, dependency.state, hash_bytes(dependency.contents)});
  }
  return built;
}

abi::Hash key_of(const std::vector<SourceFile>& files, const std::vector<std::string>& flags) {
  std::vector<std::string> search_paths;
  for (const char* name : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"}) {
    const char* value = std::getenv(name);
    search_paths.emplace_back(value != nullptr ? value : "");
  }
  std::error_code ignored;
  return cache_key(std::string("source"), files, flags, search_paths,
                   std::filesystem::current_path(ignored).string());
}

std::unique_ptr<Library> open(const Build& built) {
  try {
    return built.outline ? load_bitcode(built.code) : std::make_unique<Library>(built.code);
  } catch (const Error& error) {
    for (const abi::Import& import : built.imports) {
      if (std::string_view(error.what()).ends_with("undefined symbol: " + import.symbol)) {
        throw Error(Cause::code, import.description +
                                     " is declared but not defined; add the file that defines it, "
                                     "or its library with -l" +
                                     import.callers);
      }
    }
    throw;
  }
}

class CSource : public Source {
 public:
  explicit CSource(Build built)
      : stand_in_(built.outline ? StandIn::create(std::move(*built.outline), built.code) : nullptr),
        library_(stand_in_ ? nullptr : open(built)),
        signatures_(std::move(built.signatures)),
        exports_(stand_in_ ? stand_in_->exports()
                           : static_cast<void* const*>(library_->symbol(abi::exports_name))) {
    for (Fingerprint& input : built.inputs) {
      if (input.state == Dependency::read) files_read_.push_back(std::move(input.path));
    }
  }
  /// For looking names up in code that is not loaded.
  CSource(std::vector<abi::Signature> signatures, void* const* exports)
      : signatures_(std::move(signatures)), exports_(exports) {}

  std::vector<std::string> files_read() const override { return files_read_; }

  std::vector<std::string> function_names() const override {
    std::vector<std::string> names;
    names.reserve(signatures_.size());
    for (const abi::Signature& signature : signatures_) names.push_back(signature.name);
    return names;
  }

  std::vector<LoadedFunction> overloads(std::string_view name,
                                        std::span<const detail::Shape> /*wanted*/) override {
    std::vector<LoadedFunction> found = matching([&](const std::string& full) { return full == name; });
    if (!found.empty()) return found;
    return matching([&](const std::string& full) { return full.ends_with("::" + std::string(name)); });
  }

 private:
  std::vector<LoadedFunction> matching(const auto& matches) const {
    void* const* exports = exports_;
    std::vector<LoadedFunction> found;
    for (const abi::Signature& signature : signatures_) {
      const bool seen = std::ranges::count(found, exports[0], &LoadedFunction::address) != 0;
      if (matches(signature.name) && !seen) {
        found.push_back({signature, exports[0], reinterpret_cast<detail::Body>(exports[1])});
      }
      exports += 2;
    }
    return found;
  }

  std::unique_ptr<StandIn> stand_in_;
  std::unique_ptr<Library> library_;  // unless it has a stand-in
  std::vector<abi::Signature> signatures_;
  void* const* exports_;
  std::vector<std::string> files_read_;
};

}  // namespace

std::shared_ptr<Source> load_c_source(const std::vector<SourceFile>& files,
                                      const std::vector<std::string>& flags) {
  const abi::Hash key = key_of(files, flags);
  std::optional<Build> built = load_entry<Build>(key);
  if (!built || !std::ranges::all_of(built->inputs, &Fingerprint::holds)) {
    built = build(files, flags);
    // A static library's code is copied in, and no fingerprint covers it.
    if (!names_a_library(flags)) store_entry(key, *built);
  }
  std::fputs(built->warnings.c_str(), stderr);
  return std::make_shared<CSource>(std::move(*built));
}

Standalone translate_c_source(const std::vector<SourceFile>& files, const std::vector<std::string>& flags,
                              const std::vector<std::string>& functions) {
  abi::Translation translation = translate(files, flags, abi::Symbols::as_written);
  std::fputs(translation.warnings.c_str(), stderr);
  Standalone code{std::move(translation.bitcode), std::move(translation.signatures)};
  for (const Dependency& dependency : translation.dependencies) {
    if (dependency.state == Dependency::read) code.files_read.push_back(dependency.path);
  }
  std::vector<void*> exports;  // a function's signature stands for its address
  for (abi::Signature& signature : code.signatures) exports.insert(exports.end(), {&signature, nullptr});
  CSource source(code.signatures, exports.data());
  for (const std::string& name : functions) {
    code.named.push_back(static_cast<abi::Signature*>(find_function(source, name).address) -
                         code.signatures.data());
  }
  return code;
}

}  // namespace ferry::runtime
