ferry_test(algorithms SOURCES box_test.cc c_test.cc evidence_test.cc line_test.cc random_test.cc reduce_test.cc
  LIBRARIES ferry)
ferry_embed_ir(algorithms)
add_dependencies(algorithms product)

# These have no IR of their own.
ferry_test(algorithms-loaded SOURCES command_test.cc loaded_test.cc rule_test.cc LIBRARIES ferry)
add_dependencies(algorithms-loaded product)
