// `ferry build`.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "ahead/header.hpp"
#include "ahead/kernels.hpp"
#include "cli/job/job.hpp"
#include "cli/job/overwriting.hpp"
#include "cli/job/request.hpp"
#include "cli/table/messages.hpp"
#include "cli/table/output_file.hpp"
#include "runtime/code/cache.hpp"
#include "runtime/code/linker.hpp"
#include "runtime/code/registry.hpp"
#include "runtime/code/toolchain.hpp"
#include "runtime/load/elements.hpp"

namespace ferry::cli {
namespace {

namespace fs = std::filesystem;

/// Clang's code calls LLVM's OpenMP, whichever compiler links the program.
constexpr const char* openmp_library = "-l:libomp.so.5";

bool uses_openmp(const std::vector<std::string>& flags) { return std::ranges::count(flags, "-fopenmp") != 0; }

/// What the user named, and where it goes.
class Outputs {
 public:
  explicit Outputs(const Request& request)
      : code(request.output), header(request.header), rule(request.rule.file) {
    if (rule.empty() && request.rule.is_wanted) rule = fs::path(code).replace_extension(".d");
    const std::string name = code.filename();
    is_shared = name.ends_with(".so") || name.find(".so.") != std::string::npos;
    if (!is_shared && !name.ends_with(".o"))
      fail(Cause::usage, "name the result with -o NAME.o or -o libNAME.so");
    stem_ = is_shared ? name.substr(0, name.rfind(".so")) : code.stem().string();
    if (is_shared && stem_.starts_with("lib")) stem_.erase(0, 3);
    if (request.functions.empty() && !header.empty()) fail(Cause::usage, "--header needs at least one --fn");
    if (request.functions.empty()) return;
    if (header.empty()) header = code.parent_path() / (stem_ + ".h");
    if (!is_ours(header) && request.header.empty()) header = code.parent_path() / (stem_ + "_map.h");
    if (!is_ours(header)) {
      fail(Cause::usage, "{} exists, and ferry did not write it; name another with --header",
           header.string());
    }
  }

  std::string link_line(const std::vector<std::string>& flags) const {
    const std::string libraries = runtime::library_folder();
    std::string own = is_shared ? fmt::format("{} -Wl,-rpath,{}", quote(code),
                                              quote(fs::absolute(code).lexically_normal().parent_path()))
                                : quote(code);
    for (const std::string& flag : flags) {
      if (!is_shared && runtime::is_link_flag(flag)) own += " " + quote(flag);
    }
    if (!is_shared && uses_openmp(flags)) own += fmt::format(" {}", openmp_library);
    return fmt::format("{0} -L{1} -lferry -lstdc++ -lm -Wl,-rpath,{1}", own, quote(libraries));
  }

  fs::path code;
  fs::path header;  // empty if there is none
  fs::path rule;    // the same
  bool is_shared;

 private:
  static bool is_ours(const fs::path& path) {
    return !fs::is_regular_file(path) || runtime::read_file(path).value_or("").starts_with(header_mark);
  }

  static std::string quote(const std::string& word) {
    const auto is_plain = [](unsigned char letter) {
      return std::isalnum(letter) || std::string_view("/._+-").find(letter) != std::string_view::npos;
    };
    if (std::ranges::all_of(word, is_plain)) return word;
    std::string quoted = "'";
    for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
    return quoted + "'";
  }

  std::string stem_;
};

/// "model::price" and "model.price" become model_price_map.
std::string map_name(std::string name) {
  for (std::size_t at = 0; (at = name.find("::")) != std::string::npos;) name.erase(at, 1);
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return name + "_map";
}

/// Even a function that takes copies needs the real elements if its caller gives one array twice.
void place_elements(abi::ObjectRequest::Map& map, const abi::Signature& signature) {
  for (detail::Column& column : map.columns) {
    if (column.access == detail::Column::address) column.element_size = 0;  // all items get one address
  }
  std::vector<detail::Column> columns = map.columns;
  int pointers = 0;
  bool updates = false;
  for (std::size_t k = 0; k < signature.parameters.size(); ++k) {
    if (!signature.parameters[k].shape.indirect || !columns[k].varies()) continue;
    ++pointers;
    updates |= columns[k].is_written();
    columns[k] = runtime::in_place(columns[k]);
  }
  map.takes_copies = pointers == 0 || signature.takes_copies;
  if (!map.takes_copies || (pointers > 1 && updates)) map.columns_in_place = std::move(columns);
}

std::vector<abi::ObjectRequest::Map> maps_of(const runtime::Standalone& code,
                                             const std::vector<std::string>& names) {
  std::vector<abi::ObjectRequest::Map> maps;
  for (std::size_t k = 0; k < names.size(); ++k) {
    const abi::Signature& signature = code.signatures[code.named[k]];
    if (std::ranges::count(maps, code.named[k], &abi::ObjectRequest::Map::function) != 0) continue;
    maps.push_back(
        {map_name(names[k]), code.named[k],
         fmt::format("{}: {} cannot be mapped: {}", signature.location, signature.name, signature.unmappable),
         columns_of(signature)});
    place_elements(maps.back(), signature);
    if (maps.back().columns.size() > abi::max_columns) {
      fail(Cause::code, "{} has more than {} parameters", signature.name, abi::max_columns - 1);
    }
  }
  return maps;
}

std::vector<abi::Target> targets_for(Device device, const abi::Compiler& compiler) {
  if (device.kind == Device::cpu) return {abi::Target::cpu};
  if (device.kind == Device::emulated) return {abi::Target::cpu, abi::Target::emulated};
  if (device.kind == Device::gpu || compiler.can_compile_for_gpu())
    return {abi::Target::cpu, abi::Target::gpu};
  say("this ferry was built without NVIDIA's libdevice, so the result holds no code for a GPU");
  return {abi::Target::cpu};
}

void report(const Kernels& kernels, bool allow_refusals) {
  for (const std::string& note : kernels.notes) say(note);
  for (const std::string& refusal : kernels.possible_refusals)
    say("if a function pointer leads here: " + refusal);
  for (const std::string& refusal : kernels.refusals) say(refusal);
  if (kernels.refusals.empty() || allow_refusals) return;
  fail(Cause::code,
       "the loops can reach {} that a device cannot do, so nothing was written. With --allow-refusals, a run "
       "fails only if an item gets there; --device cpu leaves out the GPU",
       counted(kernels.refusals.size(), "thing"));
}

std::string link_shared(const std::string& object, const Request& request, const Outputs& outputs) {
  std::vector<std::string> flags{"-Xlinker", "-soname=" + outputs.code.filename().string(),
                                 "-L" + runtime::library_folder().string(),
                                 "-Wl,--push-state,--no-as-needed,-lferry,--pop-state"};
  std::ranges::copy_if(request.compiler_flags, std::back_inserter(flags), runtime::is_link_flag);
  std::ranges::copy(request.link_flags, std::back_inserter(flags));
  if (uses_openmp(request.compiler_flags)) flags.emplace_back(openmp_library);
  return runtime::Linker(flags).link(object);
}

std::string make_rule(const Request& request, const std::vector<std::string>& files_read) {
  const auto escape = [](const std::string& path) {
    std::string escaped;
    for (const char letter : path) {
      if (letter == ' ' || letter == '#') escaped += '\\';
      escaped.append(letter == '$' ? 2 : 1, letter);
    }
    return escaped;
  };
  std::vector<std::string> targets = request.rule.escaped_targets;
  std::ranges::transform(request.rule.targets, std::back_inserter(targets), escape);
  if (targets.empty()) targets.push_back(escape(request.output));

  std::set<std::string> paths;
  for (const std::string& file : files_read) paths.insert(escape(fs::weakly_canonical(file)));
  for (const std::string& file : request.sources) paths.insert(escape(fs::weakly_canonical(file)));
  std::string rule = fmt::format("{}: \\\n  {}\n", fmt::join(targets, " "), fmt::join(paths, " \\\n  "));
  if (request.rule.has_empty_rules) rule += fmt::format("{}:\n", fmt::join(paths, ":\n"));
  return rule;
}

void save(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace

int run_build(const Request& request) {
  const Outputs outputs(request);
  std::vector<runtime::SourceFile> files;
  files.reserve(request.sources.size());
  for (const std::string& path : request.sources) files.push_back({path});
  runtime::Standalone code = runtime::translate_source(files, request.compiler_flags, request.functions);
  refuse_overwriting(request, code.files_read, {outputs.header, outputs.rule});
  const abi::ObjectRequest wanted{std::move(code.bitcode), maps_of(code, request.functions)};

  abi::Compiler& compiler = *static_cast<abi::Compiler*>(runtime::open_plugin("compiler"));
  abi::ObjectDraft draft;
  runtime::run_compilation([&] { draft = compiler.draft_object(wanted, runtime::Registry::instance()); });
  Kernels kernels = precompile(draft, targets_for(request.options.device, compiler));
  kernels.refusals.insert(code.refusals.begin(), code.refusals.end());
  report(kernels, request.allow_refusals);
  if (draft.loops.empty()) say("the files launch no loop and no --fn was given, so nothing was precompiled");

  std::string bytes;
  runtime::run_compilation([&] { bytes = compiler.finish_object(draft, kernels.bytes); });
  if (outputs.is_shared) bytes = link_shared(bytes, request, outputs);
  if (!outputs.header.empty()) save(outputs.header, write_header(wanted.maps, code.signatures));
  if (!outputs.rule.empty()) save(outputs.rule, make_rule(request, code.files_read));
  save(outputs.code, bytes);
  say(fmt::format("{} precompiled{}; link with:\n  {}", counted(draft.loops.size(), "loop"),
                  outputs.header.empty() ? "" : ", and " + outputs.header.string() + " written",
                  outputs.link_line(request.compiler_flags)));
  return 0;
}

}  // namespace ferry::cli
