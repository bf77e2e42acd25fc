add_executable(run-pass run_pass.cc)
target_link_libraries(run-pass PRIVATE compiler)
target_compile_options(run-pass PRIVATE -fPIC)
set_target_properties(run-pass PROPERTIES POSITION_INDEPENDENT_CODE OFF
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_precompile_headers(run-pass REUSE_FROM compiler)

# inputs/NAME.ll is for the pass of that name, and its CHECK lines say what must come out.
find_program(FERRY_FILECHECK FileCheck HINTS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
file(GLOB cases CONFIGURE_DEPENDS inputs/*.ll)
foreach(case ${cases})
  cmake_path(GET case STEM pass)
  add_test(NAME passes/${pass} COMMAND bash -o pipefail -c [["$0" "$1" "$2" | "$3" "$2"]]
           $<TARGET_FILE:run-pass> ${pass} ${case} ${FERRY_FILECHECK})
endforeach()
