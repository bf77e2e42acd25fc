ferry_test(loops LIBRARIES ferry
  SOURCES arithmetic_test.cc array_test.cc auto_test.cc closures_test.cc failures_test.cc large_launches_test.cc
          memory_test.cc ranges_test.cc specialisation_test.cc threads_test.cc)
ferry_embed_ir(loops)
add_dependencies(loops product)
target_sources(loops PRIVATE resources_test.cc)
target_sources(loops PRIVATE conditional_swap_test.cc float_environment_test.cc same_bits_test.cc)
