ferry_test(memory LIBRARIES ferry SOURCES host_threads_test.cc programs_test.cc residency_test.cc)
ferry_embed_ir(memory)
add_dependencies(memory product)

# These two change the whole process: one has a small device, and the other uses the driver itself.
ferry_test(memory-model LIBRARIES ferry SOURCES model_test.cc)
ferry_embed_ir(memory-model)
ferry_test(memory-driver LIBRARIES ferry ${CMAKE_DL_LIBS} SOURCES driver_test.cc)
ferry_embed_ir(memory-driver)
add_dependencies(memory-model product)
add_dependencies(memory-driver product)
