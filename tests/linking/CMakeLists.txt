ferry_test(linking SOURCES linking_test.cc threads_test.cc LIBRARIES ferry)
add_dependencies(linking product)
