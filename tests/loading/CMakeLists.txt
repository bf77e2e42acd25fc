# Built without IR, as a host program from any compiler is.
ferry_test(loading SOURCES cache_test.cc compiler_test.cc elements_test.cc fusion_test.cc module_test.cc native_code_test.cc refusals_test.cc LIBRARIES ferry)
add_dependencies(loading product)
