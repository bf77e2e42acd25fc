// How code compiled from Lua reaches the front end that made it.
#pragma once

namespace ferry::abi {

/// A global of each module, which the front end fills in after loading it. So the code holds no address.
struct LuaLink {
  const void* const* roots;
  /// Frees the item's memory and throws. `inputs` may be null. The text is the message of a site that has
  /// none.
  void (*raise)(void* owner, int site, void* blocks, const double* inputs, const char* text, int length);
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
inline constexpr const char* lua_failure_symbol = "ferry_lua_fail";
inline constexpr const char* lua_notice_symbol = "ferry_raise_lua_soon";

}  // namespace ferry::abi

/// Does nothing. On a GPU, a function whose name starts like these stops the item, and the host reruns it. So
/// what follows this call, such as building a message, is left out of the kernel.
extern "C" void ferry_raise_lua_soon();

/// These call `link->raise`.
extern "C" [[noreturn]] void ferry_raise_lua(const ferry::abi::LuaLink* link, int site, void* blocks,
                                             const double* inputs);
extern "C" [[noreturn]] void ferry_raise_lua_text(const ferry::abi::LuaLink* link, int site, void* blocks,
                                                  const double* inputs, const char* text, int length);

/// The `raise` of such a link.
extern "C" [[noreturn]] void ferry_raise_lua_message(const ferry::abi::LuaMessages* messages, int site,
                                                     void* blocks, const double* inputs, const char* text,
                                                     int length);
