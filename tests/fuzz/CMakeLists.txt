set(source ${PROJECT_SOURCE_DIR}/src)
ferry_test(fuzz-seeds SOURCES seeds_test.cc targets.cc ${source}/frontend/lua/live/bytecode.cc LIBRARIES cli-table)

# Built only on request, with its own instrumented copy of the parsers.
ferry_sources(parsers ${source}/cli/table)
add_executable(fuzzer EXCLUDE_FROM_ALL fuzzer.cc targets.cc ${parsers} ${source}/frontend/lua/live/bytecode.cc
               ${source}/runtime/code/cache.cc ${source}/base/spelling.cc)
set(instrument -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_include_directories(fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(fuzzer PRIVATE ${instrument} -gline-tables-only -D_GLIBCXX_ASSERTIONS)
target_link_options(fuzzer PRIVATE ${instrument})
target_link_libraries(fuzzer PRIVATE ferry-common ferry ferry-minizip)
set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin
                      EXPORT_COMPILE_COMMANDS OFF)
