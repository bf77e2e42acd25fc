#include "runtime/load/source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "base/spelling.hpp"
#include "base/threads/entry.hpp"
#include "ferry/error.hpp"
#include "runtime/code/toolchain.hpp"
#include "runtime/load/c_source.hpp"
#include "runtime/load/lua_frontend.hpp"

namespace ferry::runtime {
namespace {

using detail::Shape;

bool is_lua(const SourceFile& file) { return file.path.ends_with(".lua"); }

void check_file(const SourceFile& file) {
  static constexpr std::array endings{".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".h", ".hh", ".hpp"};
  if (!is_lua(file) &&
      std::ranges::count(endings, std::filesystem::path(file.path).extension().string()) == 0) {
    throw Error(Cause::usage,
                file.path + " is not a source file: its name must end in .c, .cc, .cpp, .cxx or .lua");
  }
  if (!file.in_memory && access(file.path.c_str(), R_OK) != 0) {
    throw Error(Cause::code, fmt::format("cannot read {}: {}", file.path, std::strerror(errno)));
  }
}

void check_flag(const std::string& flag) {
  if (is_arithmetic_flag(flag)) return;
  for (const std::string_view prefix : {"-I", "-isystem", "-D", "-U", "-std=", "-L", "-l"}) {
    if (flag.starts_with(prefix) && flag.size() > prefix.size()) return;
  }
  throw Error(
      Cause::usage,
      fmt::format(
          "'{}' is not a flag that ferry passes on: those are -I, -isystem, -D, -U, "
          "-std=, -march=, -mFEATURE, -ffp-contract=, -L and -l, each with its value in the same word",
          flag));
}

bool fits(const Shape& wanted, const Shape& actual) {
  if (wanted.indirect != actual.indirect) return false;
  if (wanted.indirect && (wanted.size == 0 || actual.size == 0)) return true;  // void*, or an opaque struct
  const bool first_of_array =
      wanted.indirect && wanted.kind != Shape::record && actual.size % wanted.size == 0;
  return wanted.kind == actual.kind && (wanted.size == actual.size || first_of_array) &&
         wanted.alignment == actual.alignment;
}

bool fits(std::span<const Shape> wanted, const abi::Signature& signature) {
  const auto same = [](const Shape& shape, const abi::Parameter& parameter) {
    return fits(shape, parameter.shape);
  };
  return wanted.empty() || (same(wanted[0], signature.result) &&
                            std::ranges::equal(wanted.subspan(1), signature.parameters, same));
}

std::string spell(const Shape& shape) {
  const char* star = shape.indirect ? " *" : "";
  switch (shape.kind) {
    case Shape::nothing: return fmt::format("void{}", star);
    case Shape::boolean: return fmt::format("bool{}", star);
    case Shape::signed_integer: return fmt::format("int{}_t{}", 8 * shape.size, star);
    case Shape::unsigned_integer: return fmt::format("uint{}_t{}", 8 * shape.size, star);
    case Shape::floating:
      return fmt::format("{}{}",
                         shape.size == 4   ? "float"
                         : shape.size == 8 ? "double"
                                           : "long double",
                         star);
    case Shape::pointer: return fmt::format("pointer{}", star);
    default: return fmt::format("struct of {} bytes{}", shape.size, star);
  }
}

std::string list(const std::vector<LoadedFunction>& functions) {
  std::string lines;
  for (const LoadedFunction& function : functions) {
    const abi::Signature& signature = function.signature;
    std::vector<std::string> types;
    types.reserve(signature.parameters.size());
    for (const abi::Parameter& parameter : signature.parameters) types.push_back(parameter.spelling);
    lines += fmt::format("\n  {}: {} {}({})", signature.location, signature.result.spelling, signature.name,
                         fmt::join(types, ", "));
  }
  return lines;
}

[[noreturn]] void throw_unknown(const Source& source, std::string_view name) {
  std::vector<std::string> names = source.function_names();
  std::string hint = suggest_nearest(name, names);
  if (hint.empty() && !names.empty()) {
    constexpr std::size_t shown = 12;
    if (names.size() > shown) names.resize(shown), names.emplace_back("...");
    hint = fmt::format("; the files define {}", fmt::join(names, ", "));
  }
  throw Error(Cause::code, fmt::format("there is no function '{}'{}", name, hint));
}

/// Null for C and C++. Throws if the files are unfit.
LuaFrontend* lua_frontend_for(const std::vector<SourceFile>& files) {
  if (files.empty()) throw Error(Cause::usage, "there are no files to load");
  std::ranges::for_each(files, check_file);
  if (std::ranges::none_of(files, is_lua)) return nullptr;
  if (!std::ranges::all_of(files, is_lua)) {
    throw Error(Cause::usage, "Lua files do not link with C or C++ files; load them separately");
  }
  return static_cast<LuaFrontend*>(open_plugin("lua"));
}

}  // namespace

bool is_arithmetic_flag(std::string_view flag) {
  return flag.starts_with("-ffp-contract=") ||
         (flag.starts_with("-m") && flag.size() > 2 && flag != "-mllvm");
}

std::shared_ptr<Source> load_source(const std::vector<SourceFile>& files,
                                    const std::vector<std::string>& flags) {
  std::ranges::for_each(flags, check_flag);
  LuaFrontend* lua = lua_frontend_for(files);
  return enter_runtime([&] { return lua != nullptr ? lua->load(files) : load_c_source(files, flags); });
}

Standalone translate_source(const std::vector<SourceFile>& files, const std::vector<std::string>& flags,
                            const std::vector<std::string>& functions) {
  LuaFrontend* lua = lua_frontend_for(files);
  return lua != nullptr ? lua->translate(files, functions) : translate_c_source(files, flags, functions);
}

LoadedFunction find_function(Source& source, std::string_view name, std::span<const Shape> wanted) {
  const std::vector<LoadedFunction> overloads = enter_runtime([&] { return source.overloads(name, wanted); });
  if (overloads.empty()) throw_unknown(source, name);
  std::vector<LoadedFunction> fitting;
  std::ranges::copy_if(overloads, std::back_inserter(fitting),
                       [&](const LoadedFunction& function) { return fits(wanted, function.signature); });
  if (fitting.size() == 1) return fitting.front();
  if (!fitting.empty()) {
    throw Error(Cause::code,
                fmt::format("'{}' could mean any of these; give the one you want a name of its own:{}", name,
                            list(fitting)));
  }
  std::vector<std::string> types;
  for (const Shape& shape : wanted.subspan(1)) types.push_back(spell(shape));
  throw Error(Cause::code, fmt::format("'{}' was asked for as {}({}), but it is:{}", name, spell(wanted[0]),
                                       fmt::join(types, ", "), list(overloads)));
}

}  // namespace ferry::runtime
