ferry_test(process LIBRARIES ferry SOURCES calls_test.cc cores_test.cc forks_test.cc programs_test.cc)
ferry_embed_ir(process)
add_dependencies(process product)
