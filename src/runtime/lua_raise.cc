#include <fmt/format.h>

#include <cstdlib>

#include "abi/lua.hpp"
#include "ferry/error.hpp"
#include "support/lua/runtime.hpp"

void ferry_raise_lua(const ferry::abi::LuaLink* link, int site, void* blocks, const double* inputs) {
  link->raise(link->owner, site, blocks, inputs);
  std::abort();
}

void ferry_raise_lua_message(const ferry::abi::LuaMessages* messages, int site, void* blocks,
                             const double* inputs) {
  ferry::lua::ferry_lua_release(blocks);
  std::string message = messages->sites[std::abs(site) - 1];
  for (std::size_t k = 0; inputs != nullptr && messages->parameters[k] != nullptr; ++k) {
    message += fmt::format("{} {} = {}", k == 0 ? "\n  with" : ",", messages->parameters[k], inputs[k]);
  }
  throw ferry::Error(ferry::Cause::code, message);
}
