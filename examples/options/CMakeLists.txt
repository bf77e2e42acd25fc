# The pricer is also compiled the usual way, as the demo's reference.
add_library(options-native OBJECT european.c lattice.c price.c)
target_compile_options(options-native PRIVATE -O3 -Wall -Wextra -Werror)

add_executable(options-demo demo.cc)
target_link_libraries(options-demo PRIVATE options-native ferry-common ferry)
set_target_properties(options-demo PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${FERRY_BIN})
add_dependencies(options-demo product)

add_test(NAME options-demo COMMAND options-demo ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(options-demo PROPERTIES ENVIRONMENT FERRY_CACHE=off)
