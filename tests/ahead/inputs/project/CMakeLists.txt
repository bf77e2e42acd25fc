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
ferry_compile(closure)

add_executable(prices prices.c)
target_include_directories(prices PRIVATE ${OPTIONS})
ferry_build(prices price SOURCES ${OPTIONS}/price.c ${OPTIONS}/european.c ${OPTIONS}/lattice.c FUNCTIONS price
            OPTIONS --device=emulated)
