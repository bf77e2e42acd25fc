#include "algorithms/through_pointers.hpp"

#include "ferry/integrand.hpp"

namespace ferry::algorithms {

void call_through_pointers(std::size_t index, void* context, void* const* elements) {
  const PointerCall& call = *static_cast<const PointerCall*>(elements[0]);
  void* arguments[detail::LoadedCall::most_parameters + 1];
  for (std::uint32_t k = 0; k <= call.parameter_count; ++k) {
    const bool is_pointer = (call.pointers >> k & 1) != 0;
    arguments[k] = is_pointer ? *static_cast<void**>(elements[k + 1]) : elements[k + 1];
  }
  call.body(index, context, arguments);
}

}  // namespace ferry::algorithms
