// A fault in ferry's compiler usually costs a user only speed, since the CPU has slower ways to run a loop.
// In a test, that would hide it.
#pragma once

#include <cstdlib>
#include <string_view>

namespace ferry::abi {

/// Whether FERRY_STRICT asks for such a fault to be an error.
inline bool is_strict() {
  const char* value = std::getenv("FERRY_STRICT");
  return value != nullptr && *value != '\0' && std::string_view(value) != "0";
}

}  // namespace ferry::abi
