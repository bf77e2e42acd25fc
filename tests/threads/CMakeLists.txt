# The code that threads share without locks, in a copy of its own under ThreadSanitizer.
if(FERRY_SANITIZE)
  return()  # a program takes one sanitizer's run-time library
endif()
set(source ${PROJECT_SOURCE_DIR}/src)
ferry_sources(threads ${source}/base/threads)
add_library(lock-free-code OBJECT ${threads} ${source}/runtime/cpu/short_loops.cc ${source}/runtime/memory/block.cc)
target_link_libraries(lock-free-code PRIVATE ferry-common)
target_compile_options(lock-free-code PUBLIC -fsanitize=thread -gline-tables-only)
target_link_options(lock-free-code INTERFACE -fsanitize=thread)
set_target_properties(lock-free-code PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_executable(lock-free lock_free_test.cc)
target_link_libraries(lock-free PRIVATE lock-free-code ferry-common GTest::gtest_main)
set_target_properties(lock-free PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_test(NAME lock-free COMMAND lock-free)
# The sanitizer must be able to see a race between the pool's threads.
add_test(NAME lock-free/sees-a-race COMMAND lock-free --gtest_also_run_disabled_tests --gtest_filter=*Race)
set_tests_properties(lock-free lock-free/sees-a-race PROPERTIES TIMEOUT 120)
set_tests_properties(lock-free/sees-a-race PROPERTIES PASS_REGULAR_EXPRESSION "ThreadSanitizer: data race")
