ferry_test(algorithms SOURCES box_test.cc c_test.cc evidence_test.cc line_test.cc random_test.cc reduce_test.cc
  LIBRARIES ferry)
ferry_embed_ir(algorithms)
add_dependencies(algorithms product)

# These have no IR of their own.
ferry_test(algorithms-loaded SOURCES command_test.cc loaded_test.cc rule_test.cc LIBRARIES ferry)
add_dependencies(algorithms-loaded product)

ferry_test(collectives SOURCES extents_test.cc partial_results_test.cc scan_test.cc sequence_test.cc sort_test.cc
  LIBRARIES ferry)
ferry_embed_ir(collectives)
add_dependencies(collectives product)
