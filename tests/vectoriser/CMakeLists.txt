ferry_sources(sources .)
list(FILTER sources EXCLUDE REGEX /inputs/)
ferry_test(vectoriser_test SOURCES ${sources} LIBRARIES compiler)
target_compile_definitions(vectoriser_test PRIVATE CLANG="${FERRY_CLANG}"
                           INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")
