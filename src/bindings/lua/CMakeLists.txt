# lib/lua/5.1 is where LuaJIT looks under a prefix.
ferry_plugin(lua-module module.cc)
target_link_libraries(lua-module PRIVATE lua-frontend)
# Closing a Lua state unloads its modules, but kernels and exceptions may still refer to this one.
target_link_options(lua-module PRIVATE -Wl,-z,nodelete)
set_target_properties(lua-module PROPERTIES PREFIX "" OUTPUT_NAME ferry LIBRARY_OUTPUT_DIRECTORY ${FERRY_LIB}/lua/5.1)
ferry_lua_embed(lua-module module_source ferry.lua)
