add_executable(trajectory trajectory.cc)
target_link_libraries(trajectory PRIVATE ferry-common ferry)
set_target_properties(trajectory PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${FERRY_BIN})
add_dependencies(trajectory product)

foreach(file ball.lua ball.cc)
  add_test(NAME trajectory/${file} COMMAND trajectory ${CMAKE_CURRENT_SOURCE_DIR}/inputs/${file})
  set_tests_properties(trajectory/${file} PROPERTIES ENVIRONMENT FERRY_CACHE=off
                       PASS_REGULAR_EXPRESSION "furthest at 39.1 degrees: 42.17 m")
endforeach()
