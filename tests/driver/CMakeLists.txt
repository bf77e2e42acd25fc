ferry_test(driver SOURCES driver_test.cc LIBRARIES ferry)
add_dependencies(driver product)
