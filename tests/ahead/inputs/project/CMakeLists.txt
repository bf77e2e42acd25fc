# A user's project, which finds ferry or else fetches it from FERRY_URL.
cmake_minimum_required(VERSION 3.25)
project(user C CXX)

if(FERRY_URL)
  include(FetchContent)
  FetchContent_Declare(ferry GIT_REPOSITORY ${FERRY_URL} GIT_TAG main SOURCE_DIR ${FERRY_FOLDER} BINARY_DIR ${FERRY_FOLDER})
  FetchContent_MakeAvailable(ferry)
else()
  find_package(ferry 0.1 REQUIRED)
endif()

add_executable(closure closure.cc)
# What CMake 3.28 and later do unasked for C++20. The scan would give Clang flags that only GCC takes.
set_target_properties(closure PROPERTIES CXX_STANDARD 20 CXX_SCAN_FOR_MODULES ON)
ferry_compile(closure)
get_target_property(is_scanned closure CXX_SCAN_FOR_MODULES)
if(is_scanned)
  message(FATAL_ERROR "ferry_compile left the scan for modules on")
endif()

add_executable(prices prices.c)
target_include_directories(prices PRIVATE ${OPTIONS})
ferry_build(prices price SOURCES ${OPTIONS}/price.c ${OPTIONS}/european.c ${OPTIONS}/lattice.c FUNCTIONS price
            OPTIONS --device=emulated)
