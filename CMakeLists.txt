cmake_minimum_required(VERSION 3.25)
project(ferry VERSION 0.1.0 LANGUAGES NONE
        DESCRIPTION "Runs ordinary functions on a GPU, or on every core and SIMD lane of the CPU")
if(NOT PROJECT_IS_TOP_LEVEL)
  include(cmake/Subproject.cmake)
  return()
endif()

# The support library is compiled to LLVM IR, so no other compiler will do.
set(CMAKE_C_COMPILER clang-22 CACHE STRING "Clang 22")
set(CMAKE_CXX_COMPILER clang++-22 CACHE STRING "Clang 22")
enable_language(C CXX)

option(FERRY_TESTS "Build the tests" ON)

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# What users run, without the tests.
add_custom_target(product)

add_subdirectory(src/support)
add_subdirectory(src/compiler)
add_subdirectory(src/frontend)
add_subdirectory(src/runtime)
add_subdirectory(src/bindings/lua)
add_subdirectory(src/bindings/python)
add_subdirectory(src/cli)

include(cmake/Install.cmake)

if(FERRY_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples/options)
  add_subdirectory(examples/user_function)
endif()
