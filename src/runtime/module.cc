#include "ferry/module.hpp"

#include <algorithm>

#include "runtime/source.hpp"
#include "runtime/stubs.hpp"

namespace ferry {

detail::Entry detail::find_entry(runtime::Source& source, const std::string& name, const Shape* shapes,
                                 std::size_t count) {
  const runtime::LoadedFunction function = runtime::find_function(source, name, {shapes, count});
  const auto is_whole = [](const Shape& wanted, const abi::Parameter& actual) {
    return wanted.size == actual.shape.size;
  };
  return {
      function.address, function.body,
      function.signature.unmappable.empty() &&
          std::ranges::equal(std::span(shapes, count).subspan(1), function.signature.parameters, is_whole)};
}

void detail::prepare_to_call(void* address) { runtime::Stubs::resolve(address); }

std::vector<std::string> Module::function_names() const { return source_->function_names(); }

Module load(const std::vector<std::string>& files, const std::vector<std::string>& flags) {
  std::vector<runtime::SourceFile> sources;
  sources.reserve(files.size());
  for (const std::string& path : files) sources.push_back({path});
  return Module(runtime::load_source(sources, flags));
}

Module load_string(const std::string& text, const std::string& name, const std::vector<std::string>& flags) {
  return Module(runtime::load_source({{name, true, text}}, flags));
}

}  // namespace ferry
