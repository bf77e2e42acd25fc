#include "bindings/c/status.hpp"

namespace bindings = ferry::bindings;
namespace detail = ferry::detail;

int ferry_create_array(size_t count, size_t element_size, ferry_array* array) {
  return bindings::status_of("ferry_create_array", array != nullptr, [&] {
    *array = {};
    array->storage = detail::create_array(count, element_size, &array->data);
  });
}

void ferry_free_array(ferry_array* array) {
  if (array == nullptr) return;
  detail::destroy_array(bindings::storage_of(*array));
  *array = {};
}

int ferry_open_array(const ferry_array* array, int for_writing, void** elements) {
  return bindings::status_of("ferry_open_array", array && elements, [&] {
    detail::open_view(bindings::storage_of(*array), for_writing != 0);
    *elements = array->data;
  });
}

void ferry_close_array(const ferry_array* array) {
  if (array != nullptr) detail::close_view(bindings::storage_of(*array));
}
