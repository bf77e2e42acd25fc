// What the dynamic linker knows of the program and its libraries.
#pragma once

#include <link.h>

#include <string_view>

#include "format/hash.hpp"

namespace ferry::runtime {

/// Null if the address is in none.
const link_map* object_at(abi::Address address);

/// The name of one of `home`'s definitions leads to `address`, in another object. Says whether what is there
/// is the same all the same: the program's copy of the variable, its stub for the function or, if allowed,
/// another instance of something inline.
bool stands_for_own(abi::Address address, const link_map& home, bool may_be_inline);

/// Whether the object leaves that name to the dynamic linker.
bool imports(const link_map& object, std::string_view name);

}  // namespace ferry::runtime
