ferry_test(cli-tables SOURCES csv_test.cc inputs_test.cc npy_test.cc value_test.cc LIBRARIES cli-table)

ferry_test(cli-commands SOURCES commands_test.cc)
add_dependencies(cli-commands product)
target_compile_definitions(cli-commands PRIVATE
  FERRY_BIN="${FERRY_BIN}"
  FERRY_CLI_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs"
  FERRY_CLI_CACHE="${CMAKE_CURRENT_BINARY_DIR}/cache"
  FERRY_EXAMPLE="${PROJECT_SOURCE_DIR}/examples/options")
