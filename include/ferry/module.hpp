// Functions from source files, compiled at run time. The program that loads them can be built by any
// compiler.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ferry/loop.hpp"
#include "ferry/shape.hpp"

namespace ferry {
namespace runtime {
class Source;
}

namespace detail {

struct Entry {
  void* address;
  Body body;            // null if the function cannot be called on elements in memory
  bool takes_elements;  // false if a pointer parameter may need more than one element
  bool takes_copies;    // it cannot tell copies of its pointers' elements from the real ones
  std::uint32_t reach;  // the size of the largest such element
};

/// Runs the function on the columns. Those that `is_pointer` marks are its pointer and reference parameters'.
void launch_entry(const Entry& entry, std::size_t count, const Column* columns, const bool* is_pointer,
                  std::size_t column_count, Device device, unsigned threads, bool verbose);

/// `shapes` are those of the result and then the parameters.
Entry find_entry(runtime::Source& source, const std::string& name, const Shape* shapes, std::size_t count);

/// Builds the function's machine code, if the load has put that off.
void prepare_to_call(void* address);

}  // namespace detail

template <class Signature>
class Function;

/// A loaded function. It keeps its module alive.
template <class Result, class... Parameters>
class Function<Result(Parameters...)> {
 public:
  using Pointer = Result (*)(Parameters...);

  Function(std::shared_ptr<runtime::Source> source, const std::string& name) : source_(std::move(source)) {
    constexpr detail::Shape shapes[] = {detail::shape_of<Result>(), detail::shape_of<Parameters>()...};
    entry_ = detail::find_entry(*source_, name, shapes, 1 + sizeof...(Parameters));
  }

  Result operator()(Parameters... arguments) const {
    return reinterpret_cast<Pointer>(entry_.address)(std::forward<Parameters>(arguments)...);
  }

  /// An ordinary function pointer. It is valid for as long as the module or any of its Functions.
  Pointer pointer() const {
    if (!ferry_inside_item()) detail::prepare_to_call(entry_.address);
    return reinterpret_cast<Pointer>(entry_.address);
  }

  const detail::Entry& entry() const { return entry_; }

 private:
  std::shared_ptr<runtime::Source> source_;
  detail::Entry entry_{};
};

/// The code and globals of one load. Copies share them.
class Module {
 public:
  explicit Module(std::shared_ptr<runtime::Source> source) : source_(std::move(source)) {}

  /// Throws an Error unless the files define a function of that name and signature.
  template <class Signature>
  Function<Signature> function(const std::string& name) const {
    return {source_, name};
  }

  std::vector<std::string> function_names() const;

 private:
  std::shared_ptr<runtime::Source> source_;
};

/// Compiles and links the files, or takes them from the cache, and runs their global initialisers.
/// `flags` are a compiler's, such as "-Iinclude", "-DSTEPS=100" and "-std=c++17".
Module load(const std::vector<std::string>& files, const std::vector<std::string>& flags = {});

/// Keeps `load({"a.c", "b.c"})` from being read as a pair of iterators.
inline Module load(std::initializer_list<std::string> files, const std::vector<std::string>& flags = {}) {
  return load(std::vector<std::string>(files), flags);
}

/// The same, for source text. `name` stands in messages, and its ending gives the language.
Module load_string(const std::string& text, const std::string& name = "source.cc",
                   const std::vector<std::string>& flags = {});

}  // namespace ferry
