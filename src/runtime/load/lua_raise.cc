#include <fmt/format.h>

#include <cstdlib>

#include "ferry/error.hpp"
#include "format/lua.hpp"
#include "support/lua/runtime.hpp"

void ferry_raise_lua_soon() {}

void ferry_raise_lua(const ferry::abi::LuaLink* link, int site, void* blocks, const double* inputs) {
  ferry_raise_lua_text(link, site, blocks, inputs, "", 0);
}

void ferry_raise_lua_text(const ferry::abi::LuaLink* link, int site, void* blocks, const double* inputs,
                          const char* text, int length) {
  link->raise(link->owner, site, blocks, inputs, text, length);
  std::abort();
}

void ferry_raise_lua_message(const ferry::abi::LuaMessages* messages, int site, void* blocks,
                             const double* inputs, const char* text, int length) {
  std::string message = messages->sites[std::abs(site) - 1];
  if (message.empty()) message.assign(text, length);
  ferry::lua::ferry_lua_release(blocks);
  for (std::size_t k = 0; inputs != nullptr && messages->parameters[k] != nullptr; ++k) {
    message += fmt::format("{} {} = {}", k == 0 ? "\n  with" : ",", messages->parameters[k], inputs[k]);
  }
  throw ferry::Error(ferry::Cause::code, message);
}
