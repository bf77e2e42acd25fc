cmake_minimum_required(VERSION 3.25)
project(ferry VERSION 0.1.0 LANGUAGES C CXX)

option(FERRY_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# What users run, without the tests.
add_custom_target(product)

add_subdirectory(src/support)
add_subdirectory(src/compiler)
add_subdirectory(src/frontend)
add_subdirectory(src/runtime)
add_subdirectory(src/bindings/lua)
add_subdirectory(src/cli)

if(FERRY_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples/options)
  add_subdirectory(examples/user_function)
endif()
