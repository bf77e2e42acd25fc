#include "cli/job/overwriting.hpp"

#include <filesystem>
#include <vector>

#include "cli/table/messages.hpp"
#include "cli/table/output_file.hpp"
#include "cli/table/text.hpp"

namespace ferry::cli {
namespace {

namespace fs = std::filesystem;

struct File {
  std::string name;  // for messages
  fs::path path;
};

/// A terminal or a pipe may be both read and written.
bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code absent;
  return fs::is_regular_file(a, absent) && fs::equivalent(a, b, absent);
}

void refuse_clashes(std::span<const File> outputs, std::span<const File> inputs) {
  for (const File& output : outputs) {
    for (const File& input : inputs) {
      if (!is_same_file(output.path, input.path)) continue;
      fail(Cause::usage, "{} would overwrite {}, which this command reads; write to another file",
           output.name, input.name);
    }
    for (const File& earlier : std::span(outputs.data(), &output)) {
      std::error_code ignored;
      const bool both_new = output.path == earlier.path && !fs::exists(output.path, ignored);
      if (both_new || is_same_file(output.path, earlier.path)) {
        fail(Cause::usage, "{} and {} are the same file", earlier.name, output.name);
      }
    }
  }
}

void add_libraries(std::vector<File>& inputs, const std::vector<std::string>& flags) {
  for (std::string_view folder : flags) {
    if (!drop_prefix(folder, "-L")) continue;
    for (std::string_view library : flags) {
      if (!drop_prefix(library, "-l")) continue;
      const fs::path path = fs::path(folder) / (drop_prefix(library, ":") ? std::string(library)
                                                                          : fmt::format("lib{}.so", library));
      inputs.push_back({path, path});
    }
  }
}

}  // namespace

void refuse_overwriting(const Request& request, std::span<const std::string> also_read,
                        const std::vector<std::string>& also_written) {
  std::vector<File> outputs;
  const auto add_output = [&](std::string_view role, const std::string& path) {
    if (path.empty() || is_standard_output(path)) return;
    outputs.push_back({fmt::format("{} {}", role, path), output_target(path)});
  };
  if (is_standard_output(request.output)) outputs.push_back({"standard output", "/dev/stdout"});
  add_output("--out", request.output);
  add_output("--plot", request.plot);
  for (const std::string& path : also_written) add_output("the output", path);

  std::vector<File> inputs;
  inputs.reserve(request.sources.size() + also_read.size());
  for (const std::string& path : request.sources) inputs.push_back({path, path});
  for (const std::string& path : also_read) inputs.push_back({path, path});
  for (const std::string& text : request.inputs.files) {
    const std::string path = path_of_input(text);
    inputs.push_back(path == "-" ? File{"standard input", "/dev/stdin"} : File{path, path});
  }
  add_libraries(inputs, request.compiler_flags);
  refuse_clashes(outputs, inputs);
}

void refuse_overwriting(std::span<char* const> compiler_arguments) {
  std::vector<File> outputs;
  std::vector<File> inputs;
  for (std::size_t i = 0; i < compiler_arguments.size(); ++i) {
    std::string_view word = compiler_arguments[i];
    const bool has_next = i + 1 < compiler_arguments.size();
    if (word == "-MT" || word == "-MQ") {
      ++i;  // a rule's target, which is not read
    } else if (const char* flag = drop_prefix(word, "-o")    ? "-o"
                                  : drop_prefix(word, "-MF") ? "-MF"
                                                             : nullptr) {
      if (word.empty() && has_next) word = compiler_arguments[++i];
      outputs.push_back({fmt::format("{} {}", flag, word), word});
    } else if (!word.starts_with('-')) {
      inputs.push_back({std::string(word), word});
    }
  }
  // One at a time, since a compiler lets a flag be repeated.
  for (const File& output : outputs) refuse_clashes({&output, 1}, inputs);
}

}  // namespace ferry::cli
