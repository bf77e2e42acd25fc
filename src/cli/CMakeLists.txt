find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)
# Linked statically, as few hosts have it. All have zlib.
find_library(FERRY_MINIZIP libminizip.a REQUIRED)
add_library(ferry-minizip INTERFACE)
target_link_libraries(ferry-minizip INTERFACE ${FERRY_MINIZIP} ZLIB::ZLIB)

# Inputs and outputs, which tests use without running a function.
ferry_sources(table_sources table)
add_library(cli-table STATIC ${table_sources})
target_link_libraries(cli-table PUBLIC ferry-common ferry PRIVATE ferry-minizip ferry-sanitizers)
ferry_precompile(cli-table)

file(GLOB sources CONFIGURE_DEPENDS *.cc commands/*.cc job/*.cc ../ahead/*.cc)
add_executable(ferry-cli ${sources})
target_link_libraries(ferry-cli PRIVATE cli-table CLI11::CLI11 ferry-sanitizers)
ferry_lua_embed(ferry-cli expression_source job/expression.lua)
set_source_files_properties(command_line.cc PROPERTIES
  COMPILE_DEFINITIONS FERRY_VERSION="${PROJECT_VERSION}"
  COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
ferry_precompile(ferry-cli)
set_target_properties(ferry-cli PROPERTIES OUTPUT_NAME ferry RUNTIME_OUTPUT_DIRECTORY ${FERRY_BIN})
add_dependencies(product ferry-cli)
