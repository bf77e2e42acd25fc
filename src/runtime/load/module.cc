#include "ferry/module.hpp"

#include <algorithm>

#include "runtime/code/stubs.hpp"
#include "runtime/load/elements.hpp"
#include "runtime/load/source.hpp"

namespace ferry {

detail::Entry detail::find_entry(runtime::Source& source, const std::string& name, const Shape* shapes,
                                 std::size_t count) {
  const runtime::LoadedFunction function = runtime::find_function(source, name, {shapes, count});
  const auto is_whole = [](const Shape& wanted, const abi::Parameter& actual) {
    return wanted.size == actual.shape.size;
  };
  const abi::Signature& signature = function.signature;
  const bool takes_elements =
      signature.unmappable.empty() &&
      std::ranges::equal(std::span(shapes, count).subspan(1), signature.parameters, is_whole);
  return {function.address, function.body, takes_elements, takes_elements && signature.takes_copies,
          static_cast<std::uint32_t>(signature.reach())};
}

void detail::launch_entry(const Entry& entry, std::size_t count, const Column* columns,
                          const bool* is_pointer, std::size_t column_count, Device device, unsigned threads,
                          bool verbose) {
  runtime::launch_on_elements(
      {count, entry.takes_copies ? entry.body : nullptr, nullptr, columns, column_count},
      {entry.body, is_pointer, entry.reach}, {device, threads, verbose});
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
