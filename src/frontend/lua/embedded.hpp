// Files that are built into the front end. `ferry_lua_embed` in its CMakeLists.txt defines each.
#pragma once

#include <string_view>

namespace ferry::lua {

extern const std::string_view inspect_source;
extern const std::string_view prelude_source;
extern const std::string_view nested_source;
extern const std::string_view files_source;
extern const std::string_view expression_source;
extern const std::string_view module_source;
extern const std::string_view support_bitcode;

}  // namespace ferry::lua
