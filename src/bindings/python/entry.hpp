// One overload of a loaded function, and the ways to run it on memory that the Python side has laid out.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "bindings/python/pieces.hpp"
#include "ferry/integral.hpp"
#include "runtime/load/source.hpp"

namespace ferry::python {

/// Its methods release the GIL.
class Entry {
 public:
  /// Where an argument of the first integral is, and how many bytes further that of the next.
  using Strided = std::pair<std::uintptr_t, std::size_t>;
  using Limits = std::vector<std::pair<double, double>>;

  Entry(std::shared_ptr<runtime::Source> source, runtime::LoadedFunction function)
      : source_(std::move(source)), function_(std::move(function)) {}

  const abi::Signature& signature() const { return function_.signature; }
  bool has_body() const { return function_.body != nullptr; }
  std::uintptr_t native_address() const;

  void map(std::size_t count, std::span<const detail::Column> columns, const Options& options) const;
  /// `arguments` are the addresses of all but the index.
  void for_each(std::size_t count, const std::vector<std::uintptr_t>& arguments,
                const Options& options) const;
  /// The first parameters are the variables, one for each pair of limits. `fixed` has the others.
  std::vector<Integral<>> integrate(std::size_t count, const Limits& limits,
                                    const std::vector<double>& breaks, const std::vector<Strided>& fixed,
                                    const Options& options) const;

 private:
  std::shared_ptr<runtime::Source> source_;
  runtime::LoadedFunction function_;
  std::shared_ptr<Pace> pace_ = std::make_shared<Pace>();
};

}  // namespace ferry::python
