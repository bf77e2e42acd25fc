# The build tree has the shape of an installed one, and finds its parts by relative paths.
set(FERRY_BIN ${PROJECT_BINARY_DIR}/bin)
set(FERRY_LIB ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# What all of ferry's own code is compiled with.
add_library(ferry-common INTERFACE)
target_include_directories(ferry-common INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(ferry-common INTERFACE -O2 -Wall -Wextra -Werror -Wno-missing-field-initializers)
target_link_libraries(ferry-common INTERFACE fmt::fmt Threads::Threads)

# The runtime and the command line take this; the compiler's libraries, which are mostly LLVM, do not.
# Kernels must not, since a sanitizer's checks cannot run on a GPU.
set(FERRY_SANITIZE "" CACHE STRING "Sanitizers for the runtime, such as address,undefined")
add_library(ferry-sanitizers INTERFACE)
if(FERRY_SANITIZE)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.asan-x86_64.so
                  OUTPUT_VARIABLE sanitizer_library)
  cmake_path(GET sanitizer_library PARENT_PATH sanitizer_folder)
  target_compile_options(ferry-sanitizers INTERFACE -fsanitize=${FERRY_SANITIZE} -fno-sanitize-recover=all
                         -gline-tables-only)
  set(link "-fsanitize=${FERRY_SANITIZE};-shared-libsan;-Wl,-rpath=${sanitizer_folder}")
  add_link_options("$<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>>:${link}>")
endif()

# ferry_sources(VARIABLE FOLDER...) lists the .cc files under the folders.
function(ferry_sources variable)
  list(TRANSFORM ARGN APPEND /*.cc OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# ferry_precompile(TARGET HEADER...) parses the standard library's common headers, and those named, once for a target.
# That is most of the time that compiling or linting a file takes.
function(ferry_precompile target)
  set(headers algorithm array atomic chrono cmath filesystem functional map memory mutex optional set span sstream
              string thread unordered_map vector fmt/format.h ${ARGN})
  list(TRANSFORM headers REPLACE "^.+$" "$<$<COMPILE_LANGUAGE:CXX>:<\\0$<ANGLE-R>>")
  target_precompile_headers(${target} PRIVATE ${headers})
  target_compile_options(${target} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
endfunction()

# ferry_plugin(NAME SOURCE...) is a library in lib/ferry that the runtime opens on demand.
function(ferry_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE ferry-common)
  target_link_options(${name} PRIVATE -Wl,--no-undefined -Wl,--as-needed
                      -Wl,--version-script=${PROJECT_SOURCE_DIR}/cmake/plugin.map)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${FERRY_LIB}/ferry)
  add_dependencies(product ${name})
endfunction()

# ferry_embed_ir(TARGET) compiles a target as `ferry c++` would, so that its loops can run on any device.
function(ferry_embed_ir target)
  target_compile_options(${target} PRIVATE -fpass-plugin=$<TARGET_FILE:ferry-embed> -Rpass=ferry-lines)
  add_dependencies(${target} embed-plugin)
endfunction()

file(GLOB_RECURSE public_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/include/*)
foreach(header ${public_headers})
  configure_file(${header} ${PROJECT_BINARY_DIR}/${header} COPYONLY)
endforeach()
configure_file(cmake/ferry.pc.in ${FERRY_LIB}/pkgconfig/ferry.pc @ONLY)
configure_file(cmake/quiet-warnings.txt ${FERRY_LIB}/ferry/quiet-warnings.txt COPYONLY)
