ferry_test(loops LIBRARIES ferry
  SOURCES arithmetic_test.cc array_test.cc auto_test.cc closures_test.cc conditional_swap_test.cc failures_test.cc
          float_environment_test.cc large_launches_test.cc memory_test.cc premises_test.cc ranges_test.cc
          orderings_test.cc recursion_test.cc resources_test.cc same_bits_test.cc specialisation_test.cc threads_test.cc
          wide_accesses_test.cc)
ferry_embed_ir(loops)
add_dependencies(loops product)
