find_package(PkgConfig REQUIRED)
pkg_check_modules(LuaJIT REQUIRED IMPORTED_TARGET GLOBAL luajit>=2.1)

# ferry_lua_embed(TARGET NAME FILE) defines a constant of embedded.hpp.
function(ferry_lua_embed target name file)
  cmake_path(ABSOLUTE_PATH file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded.cc.in ${source} @ONLY)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file})
  target_sources(${target} PRIVATE ${source})
endfunction()

# What the plugin and the LuaJIT module share. Images are laid out by the same code that items use.
ferry_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/plugin/[^/]*$")
set(support ${PROJECT_SOURCE_DIR}/src/support/lua)
add_library(lua-frontend STATIC ${sources} ${support}/release.cc ${support}/strings.cc ${support}/tables.cc)
target_link_libraries(lua-frontend PUBLIC compiler ferry PkgConfig::LuaJIT)
target_precompile_headers(lua-frontend REUSE_FROM compiler)
add_dependencies(lua-frontend support)
ferry_lua_embed(lua-frontend inspect_source live/inspect.lua)
ferry_lua_embed(lua-frontend prelude_source live/prelude.lua)
ferry_lua_embed(lua-frontend nested_source live/nested.lua)
ferry_lua_embed(lua-frontend support_bitcode ${PROJECT_BINARY_DIR}/src/support/lua.bc)

ferry_plugin(ferry-lua plugin/source.cc plugin/standalone.cc)
target_link_libraries(ferry-lua PRIVATE lua-frontend)
ferry_lua_embed(ferry-lua files_source plugin/files.lua)
