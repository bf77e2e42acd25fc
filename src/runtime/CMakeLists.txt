ferry_sources(sources . ../base ../algorithms ../bindings/c)

# Loop bodies, and code that items call, carry their IR.
set(kernel_sources ${sources})
list(FILTER kernel_sources INCLUDE REGEX "/algorithms/[^/]*$|/bindings/c/numerics\\.cc$")
list(FILTER kernel_sources EXCLUDE REGEX "/(batch|host_only|passes_on_host)\\.cc$")
list(REMOVE_ITEM sources ${kernel_sources})
add_library(kernel-code OBJECT ${kernel_sources})
target_link_libraries(kernel-code PRIVATE ferry-common)
ferry_embed_ir(kernel-code)

add_library(ferry SHARED ${sources} ../support/lua/release.cc $<TARGET_OBJECTS:kernel-code>)
target_include_directories(ferry PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ferry PRIVATE ferry-common ferry-sanitizers ${CMAKE_DL_LIBS})
ferry_precompile(ferry)
# It is never unloaded: its threads and its copies of kernels outlive any one library that uses it.
target_link_options(ferry PRIVATE -Wl,--no-undefined -Wl,-z,nodelete -Wl,-z,now
                    -Wl,--version-script=${PROJECT_SOURCE_DIR}/cmake/ferry.map)
set_source_files_properties(code/toolchain.cc PROPERTIES COMPILE_DEFINITIONS
  "FERRY_CLANG=\"${FERRY_CLANG}\";FERRY_VERSION=\"${PROJECT_VERSION} LLVM ${LLVM_PACKAGE_VERSION}\"")
set_source_files_properties(../bindings/c/devices.cc PROPERTIES COMPILE_DEFINITIONS FERRY_VERSION="${PROJECT_VERSION}")
# The compiler must not take the wrappers for the functions that they wrap.
set_source_files_properties(interpose/allocation.cc PROPERTIES COMPILE_OPTIONS -fno-builtin
                            SKIP_PRECOMPILE_HEADERS ON)
set_target_properties(ferry PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${FERRY_LIB} SOVERSION 0)
add_dependencies(product ferry)
