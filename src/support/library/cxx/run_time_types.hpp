#pragma once

#include <typeinfo>

namespace ferry::library {

/// Whether a handler for `wanted` takes the thrown `object`. If so, `object` becomes what the handler sees:
/// the address of a base, or the value of a pointer.
bool catches(const std::type_info& wanted, const std::type_info& thrown, void*& object) noexcept;

}  // namespace ferry::library
