find_package(GTest REQUIRED)
include(GoogleTest)
add_library(strict-tests OBJECT common/strict.cc)
# It also holds the tests' precompiled header, so it is compiled as they are.
set_target_properties(strict-tests PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_link_libraries(strict-tests PRIVATE ferry-common GTest::gmock_main)
target_compile_options(strict-tests PRIVATE -O1 -fPIE)
ferry_precompile(strict-tests gmock/gmock.h gtest/gtest.h fstream random)

# ferry_test(NAME SOURCES file... [LIBRARIES target...]) builds a GoogleTest program in build/tests/bin.
function(ferry_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${test_SOURCES} $<TARGET_OBJECTS:strict-tests>)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE ferry-common ${test_LIBRARIES} GTest::gmock_main)
  target_compile_options(${name} PRIVATE -O1)
  target_precompile_headers(${name} REUSE_FROM strict-tests)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_compile_definitions(${name} PRIVATE FERRY_BIN="${FERRY_BIN}" FERRY_ROOT="${PROJECT_SOURCE_DIR}")
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
    PROPERTIES TIMEOUT 300 ENVIRONMENT FERRY_CACHE=${PROJECT_BINARY_DIR}/tests/cache)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
