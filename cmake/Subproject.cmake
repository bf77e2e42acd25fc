# Under FetchContent or add_subdirectory. ferry needs Clang 22 whatever the other project uses, so it is built
# apart, and that project sees the same targets and functions as find_package gives.
include(ExternalProject)
include(${CMAKE_CURRENT_LIST_DIR}/package/ferryFunctions.cmake)

set(prefix ${CMAKE_CURRENT_BINARY_DIR}/build)
set(settings -DFERRY_TESTS:BOOL=OFF)
foreach(name FERRY_LIBDEVICE LLVM_DIR CMAKE_CXX_COMPILER_LAUNCHER)
  if(${name})
    list(APPEND settings "-D${name}:STRING=${${name}}")
  endif()
endforeach()

ExternalProject_Add(ferry-build
  SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}
  BINARY_DIR ${prefix}
  CMAKE_CACHE_ARGS ${settings}
  BUILD_COMMAND ${CMAKE_COMMAND} --build . --target product
  BUILD_ALWAYS ON
  BUILD_BYPRODUCTS ${prefix}/bin/ferry ${prefix}/lib/libferry.so.0
  INSTALL_COMMAND "")

_ferry_import(${prefix} ${CMAKE_CURRENT_SOURCE_DIR}/include)
add_dependencies(ferry::ferry ferry-build)
add_dependencies(ferry::command ferry-build)
