#include <cstdlib>

#include "abi/lua.hpp"

void ferry_raise_lua(const ferry::abi::LuaLink* link, int site, void* blocks, const double* inputs) {
  link->raise(link->owner, site, blocks, inputs);
  std::abort();
}
