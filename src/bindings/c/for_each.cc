#include <vector>

#include "bindings/c/status.hpp"
#include "format/precompiled.hpp"
#include "runtime/load/elements.hpp"

namespace bindings = ferry::bindings;
namespace detail = ferry::detail;

int ferry_for_each(size_t n, void (*body)(size_t i, void* context), void* context) {
  return bindings::status_of("ferry_for_each", body != nullptr, [&] {
    // On x86-64 a function ignores an argument that it does not declare.
    const auto untyped = reinterpret_cast<ferry_pointer>(body);
    detail::launch({n, reinterpret_cast<detail::Body>(untyped), context}, bindings::thread_options());
  });
}

int ferry_run_map(const ferry::abi::MapFunction* function, std::size_t count, void* const* arrays) {
  return ferry_run_pointer_map(function, count, arrays, nullptr);
}

int ferry_run_pointer_map(const ferry::abi::MapFunction* function, std::size_t count, void* const* arrays,
                          const ferry::abi::Pointers* pointers) {
  return bindings::status_of(function->name, true, [&] {
    std::vector columns(function->columns, function->columns + function->column_count);
    for (std::size_t k = 0; k < columns.size(); ++k) {
      if (arrays[k] == nullptr && count != 0 && columns[k].varies()) bindings::refuse_null(function->name);
      columns[k].data = arrays[k];
      // Some stored objects give a size here, though every item gets the same address.
      if (columns[k].access == detail::Column::address) columns[k].element_size = 0;
    }
    const detail::Loop loop{count, function->body, nullptr, columns.data(), columns.size()};
    if (pointers == nullptr) return detail::launch(loop, bindings::thread_options());
    ferry::runtime::launch_on_elements(loop, *pointers, bindings::thread_options());
  });
}
