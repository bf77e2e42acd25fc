#include <cstdlib>

#include "support/lua/runtime.hpp"

namespace ferry::lua {

void ferry_lua_release(void* blocks) {
  while (blocks) {
    void* earlier = *static_cast<void**>(blocks);
    std::free(blocks);
    blocks = earlier;
  }
}

}  // namespace ferry::lua
