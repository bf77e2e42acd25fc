ferry_sources(sources . ../algorithms ../bindings/c)
add_library(ferry SHARED ${sources})
add_library(ferry::ferry ALIAS ferry)
target_include_directories(ferry PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ferry PRIVATE ferry-common TBB::tbb ${CMAKE_DL_LIBS})
# It is never unloaded: its threads and its copies of kernels outlive any one library that uses it.
target_link_options(ferry PRIVATE -Wl,--no-undefined -Wl,-z,nodelete
                    -Wl,--version-script=${PROJECT_SOURCE_DIR}/cmake/ferry.map)
set_source_files_properties(toolchain.cc PROPERTIES COMPILE_DEFINITIONS
  "FERRY_CLANG=\"${FERRY_CLANG}\";FERRY_VERSION=\"${PROJECT_VERSION} LLVM ${LLVM_PACKAGE_VERSION}\"")
set_target_properties(ferry PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${FERRY_LIB} SOVERSION 0)
add_dependencies(product ferry)
