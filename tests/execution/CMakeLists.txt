# The programs are built as a user would build them, each in another standard.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*)
function(offloaded_program name)
  set(program ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(OUTPUT ${program}
    COMMAND ferry-cli c++ --offload ${ARGN} -Wall -Wextra -Werror ${CMAKE_CURRENT_SOURCE_DIR}/inputs/${name}.cc -o ${program}
    DEPENDS inputs/${name}.cc inputs/compare.hpp ${headers} ferry-embed)
  set(programs ${programs} ${program} PARENT_SCOPE)
endfunction()
offloaded_program(algorithms -std=c++20 -O0)
offloaded_program(iterators -std=c++20 -O1)
offloaded_program(rules -std=c++17 -O2)
add_custom_target(offloaded-algorithms DEPENDS ${programs})
add_dependencies(offloaded-algorithms product)

ferry_test(execution LIBRARIES ferry SOURCES execution_test.cc)
set_source_files_properties(execution_test.cc PROPERTIES COMPILE_DEFINITIONS PROGRAMS="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(execution offloaded-algorithms)
