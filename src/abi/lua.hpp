// How code compiled from Lua reaches the front end that made it.
#pragma once

namespace ferry::abi {

/// A global of each module, which the front end fills in after loading it. So the code holds no address.
struct LuaLink {
  const void* const* roots;
  /// Frees the item's memory and throws. `inputs` may be null.
  void (*raise)(void* owner, int site, void* blocks, const double* inputs);
  void* owner;
};

/// The owner of a link in an object from `ferry build`, where there is no front end.
struct LuaMessages {
  const char* const* sites;
  const char* const* parameters;  // ends with null
};

inline constexpr const char* lua_link_symbol = "ferry_lua_link";
inline constexpr const char* lua_function_symbol = "ferry_lua_function";
inline constexpr const char* lua_body_symbol = "ferry_lua_body";

}  // namespace ferry::abi

/// Calls `link->raise`. On a GPU, a function of this name stops the item instead, and the host reruns it.
extern "C" [[noreturn]] void ferry_raise_lua(const ferry::abi::LuaLink* link, int site, void* blocks,
                                             const double* inputs);

/// The `raise` of such a link.
extern "C" [[noreturn]] void ferry_raise_lua_message(const ferry::abi::LuaMessages* messages, int site,
                                                     void* blocks, const double* inputs);
