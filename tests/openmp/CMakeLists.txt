ferry_test(openmp SOURCES openmp_test.cc LIBRARIES ferry)
add_dependencies(openmp product)
