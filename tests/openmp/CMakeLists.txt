ferry_test(openmp SOURCES openmp_test.cc random_nests_test.cc LIBRARIES ferry)
add_dependencies(openmp product)

add_test(NAME openmp-demo COMMAND ${PROJECT_SOURCE_DIR}/examples/openmp/run $<TARGET_FILE:ferry-cli>)
set_tests_properties(openmp-demo PROPERTIES ENVIRONMENT FERRY_CACHE=off)
