#include "bindings/python/loops.hpp"

#include <cstdint>
#include <utility>

#include "ferry/reduce.hpp"

namespace ferry::python {
namespace {

/// Every subscript is a constant, so that the list dissolves.
template <std::size_t... K>
void call_with(std::size_t index, const IndexedCall& call, std::index_sequence<K...> /*arguments*/) {
  std::size_t own = index;
  void* const elements[] = {&own, call.arguments[K]...};
  call.body(index, nullptr, elements);
}

template <class Word>
void copy_word(std::size_t /*index*/, void* /*context*/, void* const* elements) {
  *static_cast<Word*>(elements[1]) = *static_cast<const Word*>(elements[0]);
}

template <class Real>
double add_up(const Real* values, std::size_t count, const Options& options) {
  return ferry::sum(count, [values](std::size_t index) -> double { return values[index]; }, options);
}

}  // namespace

void call_with_index(std::size_t index, void* context, void* const* /*elements*/) {
  call_with(index, *static_cast<const IndexedCall*>(context),
            std::make_index_sequence<IndexedCall::most_arguments>());
}

detail::Body copying_body(std::size_t element_size) {
  switch (element_size) {
    case 8: return copy_word<std::uint64_t>;
    case 4: return copy_word<std::uint32_t>;
    case 2: return copy_word<std::uint16_t>;
    default: return copy_word<std::uint8_t>;
  }
}

double sum_of(const double* values, std::size_t count, const Options& options) {
  return add_up(values, count, options);
}

double sum_of(const float* values, std::size_t count, const Options& options) {
  return add_up(values, count, options);
}

}  // namespace ferry::python
